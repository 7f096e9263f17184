"""Workflows: folders that hold a Skill and a workflow.toml."""

from hark.runtime.workflows.catalog import WorkflowCatalog, locate

__all__ = ["WorkflowCatalog", "locate"]
