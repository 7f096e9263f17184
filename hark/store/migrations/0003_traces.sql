-- Spans wait here, redacted, until their trace has ended. Steps are append-only, so their order has to be
-- known before the first is written, and spans arrive in the order in which they end.

CREATE TABLE IF NOT EXISTS hark.held_spans (
    workspace_id UUID NOT NULL REFERENCES hark.workspaces ON DELETE CASCADE,
    trace_id TEXT NOT NULL,
    id TEXT NOT NULL,
    -- JSON, kept as text because JSONB respells numbers.
    span TEXT NOT NULL,
    received_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, trace_id, id)
);
CREATE INDEX IF NOT EXISTS held_spans_by_time ON hark.held_spans (received_at);
