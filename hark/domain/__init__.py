"""Frozen types, protocols and errors. Standard library only."""
