"""Appraisal, mood, decay, links and consolidation."""
