"""The `remember` stage."""
