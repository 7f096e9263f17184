"""Workflows and Skills, and the loop that advances a hosted run."""
