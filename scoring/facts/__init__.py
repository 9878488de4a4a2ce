"""Facts that change: what a text claims, and which earlier claim that replaces. English only."""
