"""Whatever calls out: alert routes, the webhook and the LLM tier."""
