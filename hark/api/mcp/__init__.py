"""The Model Context Protocol over any `Transport`: `/mcp` and `hark mcp` both serve this."""
