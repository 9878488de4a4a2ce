"""The `learn` stage."""
