"""Conversations and evaluation runs as other tools export them, a file for each format."""
