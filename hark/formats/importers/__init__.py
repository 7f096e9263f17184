"""Reads other agents' recorded runs. A format is recognised by content, a record at a time."""

from hark.formats.importers.files import read_runs

__all__ = ["read_runs"]
