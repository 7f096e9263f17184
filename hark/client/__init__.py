"""The SDK, hooks and importers. HTTP only, and quick to import."""
