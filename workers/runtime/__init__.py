"""What every stage runs on: the runner, probes and dead letters."""
