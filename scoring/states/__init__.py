"""Signals, the six states and the trajectory."""
