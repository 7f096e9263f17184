"""A live trial: how many tool calls an agent needs with each kind of memory. See docs/trial.md."""
