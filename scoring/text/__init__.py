"""Words, passages and periods in a text."""
