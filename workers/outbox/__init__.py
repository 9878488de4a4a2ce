"""Whatever calls out: webhooks and the LLM tier."""
