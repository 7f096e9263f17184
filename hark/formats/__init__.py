"""What crosses the wire or lies in a file, for client and server alike."""
