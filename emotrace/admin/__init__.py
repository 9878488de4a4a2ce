"""An operator's work on a whole store."""
