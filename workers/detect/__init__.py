"""The `detect` stage."""
