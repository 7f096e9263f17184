"""The HTTP surface: routes, authentication, MCP, OTLP and static files."""
