-- Work that a request leaves for later, and the indexes by which upkeep finds its own.

-- What a finished run's votes, testimony and vector have yet to change in the rows that runs share.
CREATE TABLE IF NOT EXISTS hark.backlog (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    scope_id UUID NOT NULL,
    -- Keys, ids and counts, and none of the run's words.
    changes JSONB NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, run_id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS backlog_by_scope ON hark.backlog (scope_id, workspace_id, at);

-- When a finished run first took a step that has not been learned from.
ALTER TABLE hark.runs ADD COLUMN IF NOT EXISTS grown_at TIMESTAMPTZ;
CREATE INDEX IF NOT EXISTS runs_grown ON hark.runs (grown_at) WHERE grown_at IS NOT NULL;

-- So that a policy does not pass again over the runs that it has dealt with.
CREATE INDEX IF NOT EXISTS runs_to_erase ON hark.runs (workspace_id, finished_at)
    WHERE erased_at IS NULL AND finished_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS experiences_to_invalidate ON hark.experiences (workspace_id, created_at)
    WHERE invalidated_at IS NULL;
CREATE INDEX IF NOT EXISTS lessons_by_source ON hark.lessons (source_run_id);
CREATE INDEX IF NOT EXISTS testimony_of_use ON hark.testimony (know_how_id, workspace_id, at) WHERE stance <> 'stated';

-- With the workspace first, a planner without statistics walked this index to find a run by its id.
CREATE INDEX IF NOT EXISTS runs_in_scope ON hark.runs (scope_id, workspace_id, started_at);
DROP INDEX IF EXISTS hark.runs_by_scope;
