"""OpenTelemetry traces, from files and from exporters."""
