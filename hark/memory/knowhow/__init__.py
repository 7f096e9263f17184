"""Stored recipes and facts: the runs' testimony, and what it amounts to."""
