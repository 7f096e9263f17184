"""The loop that advances a hosted run, and its record."""
