"""Runs and their steps, as they are written."""
