"""Every struct that is persisted. One only ever gains fields, at its end and each with a default."""
