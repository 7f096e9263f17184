"""Stored lessons: their evidence, their state, and the advice that they give."""
