"""Work that waits in Redis outside the log: calls to others, dead letters and texts to embed."""
