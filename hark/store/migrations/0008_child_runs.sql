-- Finds the runs that a run handed work to.
CREATE INDEX IF NOT EXISTS runs_by_parent ON hark.runs (parent_run_id, workspace_id)
    WHERE parent_run_id IS NOT NULL;
