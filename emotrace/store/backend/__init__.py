"""Reaching Redis and committing to it, whatever is stored."""
