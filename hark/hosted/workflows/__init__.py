"""Workflows: folders that hold a Skill and a workflow.toml."""

from hark.hosted.workflows.catalog import WorkflowCatalog, locate

__all__ = ["WorkflowCatalog", "locate"]
