"""The Python SDK. Its public names are those of `hark`."""
