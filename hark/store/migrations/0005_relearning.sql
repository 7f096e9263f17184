-- Where and for whom a run worked, and what lets memory be derived again from steps.

-- engine: cockroach
ALTER TABLE hark.scopes SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.runs SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.step_contents SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.lessons SET (schema_locked = false);
-- engine: cockroach
ALTER TABLE hark.evidence SET (schema_locked = false);

-- The version of the rules that its memory was derived by. While it is being derived again: by which
-- version, and the last run that is done.
ALTER TABLE hark.scopes
    ADD COLUMN IF NOT EXISTS rules_version TEXT,
    ADD COLUMN IF NOT EXISTS relearning_version TEXT,
    ADD COLUMN IF NOT EXISTS relearned_until TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS relearned_run_id UUID;

ALTER TABLE hark.runs
    ADD COLUMN IF NOT EXISTS machine TEXT,
    ADD COLUMN IF NOT EXISTS end_user TEXT,
    ADD COLUMN IF NOT EXISTS parent_run_id UUID,
    ADD COLUMN IF NOT EXISTS conversation TEXT,
    -- Of the scopes that it named as aliases: those that existed, and the environments of all.
    ADD COLUMN IF NOT EXISTS alias_ids UUID[],
    ADD COLUMN IF NOT EXISTS alias_environments TEXT[],
    ADD COLUMN IF NOT EXISTS last_step_at TIMESTAMPTZ;
CREATE INDEX IF NOT EXISTS runs_by_conversation ON hark.runs (conversation, workspace_id)
    WHERE conversation IS NOT NULL;

-- What the rules read in a step. Unlike the step, it changes with them.
CREATE TABLE IF NOT EXISTS hark.step_readings (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    number BIGINT NOT NULL,
    failure JSONB,
    success_keys TEXT[] NOT NULL,
    PRIMARY KEY (workspace_id, run_id, number),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
-- Through JSON, so that it can be run again after the columns have gone.
INSERT INTO hark.step_readings (workspace_id, run_id, number, failure, success_keys)
SELECT workspace_id, run_id, number, nullif(whole -> 'failure', 'null'::jsonb),
       ARRAY(SELECT jsonb_array_elements_text(whole -> 'success_keys'))
FROM (SELECT workspace_id, run_id, number, to_jsonb(c) AS whole FROM hark.step_contents c) AS step
ON CONFLICT DO NOTHING;
ALTER TABLE hark.step_contents DROP COLUMN IF EXISTS failure, DROP COLUMN IF EXISTS success_keys;

ALTER TABLE hark.evidence
    ADD COLUMN IF NOT EXISTS machine TEXT,
    ADD COLUMN IF NOT EXISTS end_user TEXT,
    -- Of a vote against: the traits of the calls that worked.
    ADD COLUMN IF NOT EXISTS worked JSONB;

ALTER TABLE hark.lessons
    -- Whom it holds for. NULL is everyone, and '' a run that names nobody.
    ADD COLUMN IF NOT EXISTS only_machines TEXT[],
    ADD COLUMN IF NOT EXISTS only_users TEXT[],
    -- The one user whose runs it quotes, while no other's bear it out.
    ADD COLUMN IF NOT EXISTS private_to TEXT,
    ADD COLUMN IF NOT EXISTS held_reason TEXT,
    -- How many more runs it may hold back before it is tried again. NULL: any number.
    ADD COLUMN IF NOT EXISTS runs_to_probe BIGINT,
    -- The lesson that took over its evidence when the rules changed.
    ADD COLUMN IF NOT EXISTS successor_id UUID;
CREATE INDEX IF NOT EXISTS lessons_by_successor ON hark.lessons (successor_id) WHERE successor_id IS NOT NULL;
-- engine: cockroach
ALTER TABLE hark.lessons DROP CONSTRAINT IF EXISTS check_state;
ALTER TABLE hark.lessons DROP CONSTRAINT IF EXISTS lessons_state_check;
ALTER TABLE hark.lessons ADD CONSTRAINT lessons_state_check
    CHECK (state IN ('candidate', 'active', 'held', 'refuted', 'withdrawn', 'invalidated'));

-- The steps that an invalidated lesson stood on, kept so that no later rule learns it from them again.
CREATE TABLE IF NOT EXISTS hark.invalidated_steps (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    step BIGINT NOT NULL,
    lesson_id UUID NOT NULL,
    PRIMARY KEY (workspace_id, run_id, step, lesson_id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);

-- Advice that a person has approved, by the digest of the recorded calls that it comes from.
-- No key or id comes into it.
CREATE TABLE IF NOT EXISTS hark.approvals (
    workspace_id UUID NOT NULL,
    scope_id UUID NOT NULL,
    advice_digest TEXT NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, scope_id, advice_digest),
    FOREIGN KEY (workspace_id, scope_id) REFERENCES hark.scopes ON DELETE CASCADE
);
