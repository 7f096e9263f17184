"""Tool schemas, adapters, and the wrappers that withhold, refuse or simulate a call."""
