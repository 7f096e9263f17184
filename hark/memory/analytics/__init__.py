"""Runs and memories as people read them, and what they add up to."""
