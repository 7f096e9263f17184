-- Recipes and facts.

-- engine: cockroach
ALTER TABLE hark.uses SET (schema_locked = false);

ALTER TABLE hark.runs
    -- How hard it has had to search or struggle, in how many steps, and at which it was asked what it learned.
    ADD COLUMN IF NOT EXISTS effort BIGINT,
    ADD COLUMN IF NOT EXISTS searching_steps BIGINT,
    ADD COLUMN IF NOT EXISTS asked_at_step BIGINT,
    -- When `hark distill` read it.
    ADD COLUMN IF NOT EXISTS distilled_at TIMESTAMPTZ;

-- engine: cockroach
ALTER TABLE hark.uses DROP CONSTRAINT IF EXISTS check_memory_kind;
ALTER TABLE hark.uses DROP CONSTRAINT IF EXISTS uses_memory_kind_check;
ALTER TABLE hark.uses ADD CONSTRAINT uses_memory_kind_check
    CHECK (memory_kind IN ('experience', 'lesson', 'note', 'recipe', 'fact'));

CREATE TABLE IF NOT EXISTS hark.know_how (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    scope_id UUID NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('recipe', 'fact')),
    -- The one user whose runs it comes from, if they named one.
    end_user TEXT,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),

    -- What its testimony amounts to.
    state TEXT NOT NULL DEFAULT 'candidate'
        CHECK (state IN ('candidate', 'active', 'held', 'disputed', 'refuted', 'withdrawn', 'invalidated')),
    -- As a brief says it, and with what is held too. Both quote source_run_id alone.
    text TEXT NOT NULL DEFAULT '',
    full_text TEXT NOT NULL DEFAULT '',
    source_run_id UUID,
    author TEXT,
    -- A fact's place among those that its run stated.
    place BIGINT NOT NULL DEFAULT 0,
    held_reason TEXT,
    -- The digests that an approval must add to `approved`.
    awaiting TEXT[] NOT NULL DEFAULT '{}',
    backed BOOLEAN NOT NULL DEFAULT false,
    subjects TEXT[] NOT NULL DEFAULT '{}',
    relied_on TEXT[] NOT NULL DEFAULT '{}',
    -- The calls that it took to find out.
    cost BIGINT NOT NULL DEFAULT 0,
    supporting_runs BIGINT NOT NULL DEFAULT 0,
    last_seen_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    -- How much it has been used of late, as a base-2 logarithm that needs no updating as time passes.
    heat DOUBLE PRECISION NOT NULL DEFAULT 0,
    -- That of the recipe whose place it took.
    inherited_heat DOUBLE PRECISION,
    -- What took over its testimony when the rules changed.
    successor_id UUID,

    -- What people decided.
    approved TEXT[] NOT NULL DEFAULT '{}',
    wording TEXT,
    pinned BOOLEAN NOT NULL DEFAULT false,
    invalidated_at TIMESTAMPTZ,
    invalidation_reason TEXT,
    PRIMARY KEY (workspace_id, id),
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS know_how_by_scope ON hark.know_how (scope_id, workspace_id, kind);
CREATE INDEX IF NOT EXISTS know_how_to_brief ON hark.know_how (scope_id, workspace_id, kind, pinned, heat)
    WHERE state IN ('active', 'disputed');
CREATE INDEX IF NOT EXISTS know_how_by_source ON hark.know_how (source_run_id);

-- The names under which a call finds the recipes and facts that briefs may show.
CREATE TABLE IF NOT EXISTS hark.know_how_subjects (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    subject TEXT NOT NULL,
    scope_id UUID NOT NULL,
    PRIMARY KEY (workspace_id, id, subject),
    FOREIGN KEY (workspace_id, id) REFERENCES hark.know_how ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS know_how_by_subject ON hark.know_how_subjects (subject, scope_id, workspace_id);

-- One say for each run and piece of know-how. What a run stated is kept; the rest is derived from its steps.
CREATE TABLE IF NOT EXISTS hark.testimony (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    know_how_id UUID NOT NULL,
    stance TEXT NOT NULL CHECK (stance IN ('worked', 'stated', 'confirmed', 'failed', 'replaced')),
    step BIGINT NOT NULL,
    content JSONB,
    machine TEXT,
    at TIMESTAMPTZ NOT NULL,
    withdrawn BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (workspace_id, run_id, know_how_id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS testimony_by_time ON hark.testimony (know_how_id, workspace_id, at);
CREATE INDEX IF NOT EXISTS testimony_stated ON hark.testimony (know_how_id, workspace_id, at) WHERE stance = 'stated';
