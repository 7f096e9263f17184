-- What the runtime knows about models: which are ailing, what they may still spend, how well they have done.

-- A model has a row only while its last request failed.
CREATE TABLE IF NOT EXISTS hark.model_health (
    model TEXT PRIMARY KEY,
    trouble TEXT NOT NULL,
    detail TEXT NOT NULL,
    failures BIGINT NOT NULL,
    retry_at TIMESTAMPTZ NOT NULL
);

-- Spent and reserved together. A period is one run or one UTC day.
CREATE TABLE IF NOT EXISTS hark.model_spending (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    period TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    nanodollars BIGINT NOT NULL,
    begun_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, period)
);

-- Requests in flight. The row is what makes reserving and settling safe to repeat.
CREATE TABLE IF NOT EXISTS hark.model_reservations (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    id UUID NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, id)
);

-- Whether each of a model's decisions got past the governor.
CREATE TABLE IF NOT EXISTS hark.model_marks (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    run_id UUID NOT NULL,
    turn BIGINT NOT NULL,
    model TEXT NOT NULL,
    workflow TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('choose', 'answer')),
    good BOOLEAN NOT NULL,
    at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, run_id, turn, model)
);
CREATE INDEX IF NOT EXISTS model_marks_by_workflow ON hark.model_marks (workspace_id, workflow, kind, at);
