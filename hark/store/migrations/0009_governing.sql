-- One memory for one thing known, what people decide about it, and keys with fewer rights.

-- engine: cockroach
ALTER TABLE hark.workspaces SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.api_keys SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.notes SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.know_how SET (schema_locked = false);

ALTER TABLE hark.workspaces ADD COLUMN IF NOT EXISTS facts_need_approval BOOLEAN NOT NULL DEFAULT false;

-- NULL is every environment.
ALTER TABLE hark.api_keys ADD COLUMN IF NOT EXISTS environments TEXT[];
-- engine: cockroach
ALTER TABLE hark.api_keys DROP CONSTRAINT IF EXISTS check_role;
ALTER TABLE hark.api_keys DROP CONSTRAINT IF EXISTS api_keys_role_check;
ALTER TABLE hark.api_keys ADD CONSTRAINT api_keys_role_check
    CHECK (role IN ('read', 'report', 'write', 'admin', 'demo'));

-- When the comparison of runs with and without memory began.
ALTER TABLE hark.scopes ADD COLUMN IF NOT EXISTS holdout_since TIMESTAMPTZ;

ALTER TABLE hark.lessons
    -- The lessons about one mistake are one memory. NULL until the lesson is next judged.
    ADD COLUMN IF NOT EXISTS mistake TEXT,
    ADD COLUMN IF NOT EXISTS state_when_invalidated TEXT,
    ADD COLUMN IF NOT EXISTS pinned BOOLEAN NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS wording TEXT,
    -- The lesson of another environment whose evidence counts here too.
    ADD COLUMN IF NOT EXISTS promoted_from UUID,
    ADD COLUMN IF NOT EXISTS promoted_at TIMESTAMPTZ;
CREATE INDEX IF NOT EXISTS lessons_to_brief ON hark.lessons (scope_id, workspace_id, pinned, calls_lost, id)
    WHERE state = 'active';
DROP INDEX IF EXISTS hark.lessons_by_cost;
CREATE INDEX IF NOT EXISTS lessons_by_origin ON hark.lessons (promoted_from) WHERE promoted_from IS NOT NULL;

ALTER TABLE hark.know_how
    -- A person's latest approval overrules the failures before it.
    ADD COLUMN IF NOT EXISTS reviewed_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS promoted_from UUID,
    ADD COLUMN IF NOT EXISTS promoted_at TIMESTAMPTZ;
CREATE INDEX IF NOT EXISTS know_how_by_origin ON hark.know_how (promoted_from) WHERE promoted_from IS NOT NULL;

ALTER TABLE hark.notes
    ADD COLUMN IF NOT EXISTS pinned BOOLEAN NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS promoted_from UUID,
    ADD COLUMN IF NOT EXISTS erased_at TIMESTAMPTZ;
CREATE INDEX IF NOT EXISTS notes_to_brief ON hark.notes (workspace_id, scope_id, pinned, created_at)
    WHERE invalidated_at IS NULL;

-- How often a finished run made each mistake. A memory's cost is counted from these.
CREATE TABLE IF NOT EXISTS hark.mistakes_made (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    mistake TEXT NOT NULL,
    scope_id UUID NOT NULL,
    calls BIGINT NOT NULL,
    first_step BIGINT NOT NULL,
    last_step BIGINT NOT NULL,
    at TIMESTAMPTZ NOT NULL,
    withdrawn BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (workspace_id, run_id, mistake),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS mistakes_made_by_mistake ON hark.mistakes_made (mistake, scope_id, workspace_id, at);

-- Runs and notes that wait for a process with the maintenance role.
CREATE TABLE IF NOT EXISTS hark.erasures_due (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    id UUID NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('run', 'note')),
    key_id UUID,
    reason TEXT,
    PRIMARY KEY (workspace_id, id)
);
