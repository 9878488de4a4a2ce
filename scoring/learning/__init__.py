"""Ranking weights from feedback."""
