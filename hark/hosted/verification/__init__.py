"""Tries a model's patch on a scratch copy, in a sandbox, before it is reported."""
