-- One row, which every demo run locks as it starts. It also counts the runs of demos that have expired.
CREATE TABLE IF NOT EXISTS hark.demo_total (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    runs BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS hark.demo_runs (
    workspace_id UUID NOT NULL,
    run_id UUID NOT NULL,
    started_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, run_id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES hark.runs ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS demo_runs_by_time ON hark.demo_runs (started_at);
