"""Guards: a file for each framework, and `hooks` for coding agents. This file imports nothing."""
