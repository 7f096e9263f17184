"""The embedded Postgres and the local server."""
