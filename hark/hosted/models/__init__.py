"""Reasoning providers, embedders, routing and prices."""
