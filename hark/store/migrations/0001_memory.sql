-- Workspaces, runs and what is learned from them.
--
-- Every row is keyed by its workspace, so ids that clients choose cannot collide across tenants.
-- Every statement can be run again, because CockroachDB does not roll DDL back.

CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE IF NOT EXISTS hark.workspaces (
    id UUID PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    is_demo BOOLEAN NOT NULL DEFAULT false,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    expires_at TIMESTAMPTZ
);

CREATE TABLE IF NOT EXISTS hark.api_keys (
    id UUID PRIMARY KEY,
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    hint TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('read', 'write', 'admin', 'demo')),
    allow_write BOOLEAN NOT NULL,
    requests_per_minute BIGINT,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    expires_at TIMESTAMPTZ,
    revoked_at TIMESTAMPTZ
);
CREATE INDEX IF NOT EXISTS api_keys_by_workspace ON hark.api_keys (workspace_id);

-- What each rate limit has handed out in its current window.
CREATE TABLE IF NOT EXISTS hark.rate_windows (
    name TEXT PRIMARY KEY,
    ends_at TIMESTAMPTZ NOT NULL,
    taken BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS hark.audit (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    id UUID NOT NULL,
    action TEXT NOT NULL,
    subject_id UUID NOT NULL,
    key_id UUID,
    reason TEXT,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, id)
);
CREATE INDEX IF NOT EXISTS audit_by_time ON hark.audit (workspace_id, at, id);

CREATE TABLE IF NOT EXISTS hark.scopes (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    id UUID NOT NULL,
    skill TEXT NOT NULL,
    workflow TEXT NOT NULL,
    environment TEXT NOT NULL,
    -- The share of runs that get no memory, to measure what it is worth.
    holdout DOUBLE PRECISION NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace_id, id)
);

CREATE TABLE IF NOT EXISTS hark.runs (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    scope_id UUID NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('reported', 'imported', 'hosted')),
    status TEXT NOT NULL DEFAULT 'running'
        CHECK (status IN ('running', 'succeeded', 'failed', 'unknown', 'cancelled')),
    task TEXT NOT NULL,
    revision TEXT,
    skill_digest TEXT,
    -- The scope's share when the run began, and whether the run was drawn.
    holdout DOUBLE PRECISION NOT NULL DEFAULT 0,
    held_out BOOLEAN NOT NULL DEFAULT false,
    -- The answer to the start, brief included.
    opening JSONB NOT NULL,
    summary TEXT,
    findings JSONB,
    dollars DOUBLE PRECISION,
    -- What the start and the finish were asked with, to tell a retry from a conflict.
    start_digest TEXT NOT NULL,
    finish_digest TEXT,
    step_count BIGINT NOT NULL DEFAULT 0,
    failure_count BIGINT NOT NULL DEFAULT 0,
    -- Failures that an earlier run of the scope had met.
    repeat_count BIGINT NOT NULL DEFAULT 0,
    -- The last link of the steps' hash chain, which begins at start_digest.
    chain TEXT NOT NULL,
    -- Hosted runs: what to run, and who may write. Other runs stay at epoch 0.
    job JSONB,
    epoch BIGINT NOT NULL DEFAULT 0,
    leased_until TIMESTAMPTZ,
    started_at TIMESTAMPTZ NOT NULL,
    active_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    finished_at TIMESTAMPTZ,
    erased_at TIMESTAMPTZ,
    -- An import brings its own times. This one is the store's, and is what a kept digest is cut at.
    recorded_at TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, id),
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);
-- Indexes by time leave out the id. With it, Postgres without statistics walks them to find a row by its id.
CREATE INDEX IF NOT EXISTS runs_by_time ON hark.runs (workspace_id, started_at);
CREATE INDEX IF NOT EXISTS runs_by_scope ON hark.runs (workspace_id, scope_id, started_at);
CREATE INDEX IF NOT EXISTS runs_unfinished ON hark.runs (kind, started_at) WHERE status = 'running';

-- A step's place and digest. They outlive its content.
CREATE TABLE IF NOT EXISTS hark.steps (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    number BIGINT NOT NULL,
    key TEXT NOT NULL,
    tool TEXT NOT NULL,
    ok BOOLEAN NOT NULL,
    duration_ms DOUBLE PRECISION,
    dollars DOUBLE PRECISION,
    at TIMESTAMPTZ NOT NULL,
    digest TEXT NOT NULL,
    chain TEXT NOT NULL,
    recorded_at TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, run_id, number),
    UNIQUE (workspace_id, run_id, key),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);

CREATE TABLE IF NOT EXISTS hark.step_contents (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    number BIGINT NOT NULL,
    -- JSON, kept as text because JSONB respells numbers and would break the digest.
    content TEXT NOT NULL,
    failure JSONB,
    success_keys TEXT[] NOT NULL,
    -- The recovery that the step was answered with.
    recovery JSONB,
    PRIMARY KEY (workspace_id, run_id, number),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS step_contents_by_quoted_run ON hark.step_contents ((recovery ->> 'source_run_id'))
    WHERE recovery IS NOT NULL;

-- What a hosted run did besides its steps: decisions, refused calls, intents to write.
CREATE TABLE IF NOT EXISTS hark.journal (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    entry TEXT NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, run_id, key),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);

CREATE TABLE IF NOT EXISTS hark.experiences (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    scope_id UUID NOT NULL,
    run_id UUID NOT NULL,
    outcome TEXT NOT NULL,
    -- Task, summary, findings and path, cut to the size that a brief can use.
    content JSONB NOT NULL,
    space TEXT,
    embedding VECTOR(256),
    -- Near-identical experiences share a group, and a group has one row in the recall index.
    group_id UUID,
    created_at TIMESTAMPTZ NOT NULL,
    invalidated_at TIMESTAMPTZ,
    invalidation_reason TEXT,
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, run_id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS experiences_by_time ON hark.experiences (workspace_id, created_at);
CREATE INDEX IF NOT EXISTS experiences_by_group ON hark.experiences (workspace_id, group_id, created_at)
    WHERE invalidated_at IS NULL;
CREATE INDEX IF NOT EXISTS experiences_without_vector ON hark.experiences (created_at)
    WHERE space IS NULL AND invalidated_at IS NULL;

-- A shelf holds the vectors of one scope in one embedding space.
CREATE TABLE IF NOT EXISTS hark.shelves (
    id UUID PRIMARY KEY,
    workspace_id UUID NOT NULL,
    scope_id UUID NOT NULL,
    space TEXT NOT NULL,
    -- On Postgres, whether it has grown an HNSW index of its own.
    indexed BOOLEAN NOT NULL DEFAULT false,
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);

-- Live rows only, so that a search needs no filter but the shelf.
CREATE TABLE IF NOT EXISTS hark.recall_index (
    shelf_id UUID NOT NULL REFERENCES hark.shelves ON DELETE CASCADE,
    group_id UUID NOT NULL,
    experience_id UUID NOT NULL,
    copies BIGINT NOT NULL,
    embedding VECTOR(256) NOT NULL,
    PRIMARY KEY (shelf_id, group_id)
);

-- engine: postgres
ALTER TABLE hark.recall_index ALTER COLUMN embedding SET STORAGE PLAIN;

-- engine: postgres
-- A shelf's rows lie scattered in the table, one to a page. Here they lie together, seven to a page.
CREATE INDEX IF NOT EXISTS recall_by_shelf ON hark.recall_index (shelf_id)
    INCLUDE (group_id, experience_id, copies, embedding);

-- engine: cockroach
CREATE VECTOR INDEX IF NOT EXISTS recall_by_shelf ON hark.recall_index (shelf_id, embedding vector_cosine_ops);

-- Thresholds set by `hark calibrate`.
CREATE TABLE IF NOT EXISTS hark.embedding_spaces (
    space TEXT PRIMARY KEY,
    threshold DOUBLE PRECISION NOT NULL,
    calibration JSONB,
    calibrated_at TIMESTAMPTZ NOT NULL DEFAULT now()
);

CREATE TABLE IF NOT EXISTS hark.lessons (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    scope_id UUID NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('dead_end', 'recovery')),
    state TEXT NOT NULL CHECK (state IN ('candidate', 'active', 'refuted', 'withdrawn', 'invalidated')),
    -- Copied from the evidence of source_run_id.
    claim JSONB NOT NULL,
    source_run_id UUID NOT NULL,
    fingerprint_digest TEXT NOT NULL,
    -- The lesson's own key and its claim's repairs: a success under one of them silences a warning.
    silenced_by TEXT[] NOT NULL,
    supporting_runs BIGINT NOT NULL DEFAULT 0,
    calls_lost BIGINT NOT NULL DEFAULT 0,
    -- Evidence from before this belongs to an invalidated lesson under the same key.
    counts_after TIMESTAMPTZ NOT NULL,
    last_seen_at TIMESTAMPTZ NOT NULL,
    -- Where it has been seen to hold. A run anywhere else may probe it.
    revisions TEXT[] NOT NULL,
    skill_digests TEXT[] NOT NULL,
    failed_probes BIGINT NOT NULL DEFAULT 0,
    next_probe_at TIMESTAMPTZ,
    probe_run_id UUID,
    probe_until TIMESTAMPTZ,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    invalidated_at TIMESTAMPTZ,
    invalidation_reason TEXT,
    PRIMARY KEY (workspace_id, id),
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);
-- One lesson for each key, and another after each invalidation.
CREATE UNIQUE INDEX IF NOT EXISTS lessons_by_key ON hark.lessons (key, scope_id, workspace_id, counts_after);
CREATE INDEX IF NOT EXISTS lessons_by_fingerprint ON hark.lessons (fingerprint_digest, scope_id, workspace_id);
CREATE INDEX IF NOT EXISTS lessons_by_cost ON hark.lessons (workspace_id, scope_id, calls_lost, id)
    WHERE state = 'active';

-- One vote for each run and key. A vote with a claim supports; one without counts against.
CREATE TABLE IF NOT EXISTS hark.evidence (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    key TEXT NOT NULL,
    scope_id UUID NOT NULL,
    step BIGINT NOT NULL,
    supports BOOLEAN NOT NULL,
    claim JSONB,
    calls_lost BIGINT NOT NULL,
    at TIMESTAMPTZ NOT NULL,
    withdrawn BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (workspace_id, run_id, key),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS evidence_by_key ON hark.evidence (key, scope_id, workspace_id, supports, at);

CREATE TABLE IF NOT EXISTS hark.notes (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    scope_id UUID NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    invalidated_at TIMESTAMPTZ,
    invalidation_reason TEXT,
    PRIMARY KEY (workspace_id, id),
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS notes_by_scope ON hark.notes (workspace_id, scope_id, created_at);

-- Provenance: this memory, as it then read, reached this run with this effect.
CREATE TABLE IF NOT EXISTS hark.uses (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    memory_id UUID NOT NULL,
    effect TEXT NOT NULL
        CHECK (effect IN ('briefed', 'warned', 'withheld', 'suggested', 'probed', 'held_out')),
    memory_kind TEXT NOT NULL CHECK (memory_kind IN ('experience', 'lesson', 'note')),
    -- The run that the snapshot quotes, so that erasing it can find the quotation.
    source_run_id UUID,
    snapshot JSONB,
    after_step BIGINT NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, run_id, memory_id, effect),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS uses_by_memory ON hark.uses (memory_id, workspace_id, at);
CREATE INDEX IF NOT EXISTS uses_by_quoted_run ON hark.uses (source_run_id);

-- Standing rules, which the schedule applies to the finished runs that meet all their conditions.
CREATE TABLE IF NOT EXISTS hark.policies (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    id UUID NOT NULL,
    action TEXT NOT NULL CHECK (action IN ('invalidate', 'erase')),
    older_than_days DOUBLE PRECISION,
    environment TEXT,
    skill_digest TEXT,
    superseded_skill BOOLEAN NOT NULL,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, id)
);
