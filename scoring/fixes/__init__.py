"""Mining what got a run past an error, and judging whether it applies to another."""
