"""A subject's memories, laid out to be scanned."""
