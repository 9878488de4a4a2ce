"""The `advise` stage."""
