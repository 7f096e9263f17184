-- name: run_to_import_into
SELECT r.kind, r.status, r.scope_id, r.task, r.summary, r.findings, r.dollars, r.finish_digest, r.finished_at,
       r.step_count, r.erased_at, e.invalidated_at
FROM hark.runs r LEFT JOIN hark.experiences e ON e.workspace_id = r.workspace_id AND e.run_id = r.id
WHERE r.workspace_id = %(workspace_id)s AND r.id = %(run_id)s;

-- name: step_outlines
SELECT key, tool, ok FROM hark.steps WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s ORDER BY number;

-- name: steps_of_nearby_runs
-- No index finds a step by its key alone, so each run of those days is asked. The LIMIT holds the planner to that.
SELECT r.id AS run_id, s.key
FROM hark.scopes c
JOIN hark.runs r ON r.workspace_id = c.workspace_id AND r.scope_id = c.id
CROSS JOIN LATERAL (
    SELECT key FROM hark.steps
    WHERE workspace_id = r.workspace_id AND run_id = r.id AND key = ANY(%(keys)s::text[]) LIMIT %(limit)s
) AS s
WHERE c.workspace_id = %(workspace_id)s AND c.skill = %(skill)s AND c.workflow = %(workflow)s
  AND (%(scope_id)s::uuid IS NULL OR c.id = %(scope_id)s::uuid)
  AND r.started_at BETWEEN %(since)s AND %(until)s AND r.id <> %(run_id)s
ORDER BY r.recorded_at DESC;

-- name: nearby_report_of_task
SELECT r.id
FROM hark.scopes c
JOIN hark.runs r ON r.workspace_id = c.workspace_id AND r.scope_id = c.id
WHERE c.workspace_id = %(workspace_id)s AND c.skill = %(skill)s AND c.workflow = %(workflow)s
  AND (%(scope_id)s::uuid IS NULL OR c.id = %(scope_id)s::uuid)
  AND r.started_at BETWEEN %(since)s AND %(until)s AND r.kind = 'reported' AND r.task = %(task)s
LIMIT 1;

-- name: append_imported_steps
-- What `append_step` writes, for many steps in one round trip. The caller holds the run's lock.
WITH step AS (
    SELECT s.value, (s.value ->> 'number')::bigint AS number FROM jsonb_array_elements(%(steps)s::jsonb) AS s (value)
), places AS (
    INSERT INTO hark.steps (workspace_id, run_id, number, key, tool, ok, duration_ms, dollars, at, digest, chain)
    SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, number, value ->> 'key', value ->> 'tool',
           (value ->> 'ok')::boolean, (value ->> 'duration_ms')::double precision,
           (value ->> 'dollars')::double precision, coalesce((value ->> 'at')::timestamptz, clock_timestamp()),
           value ->> 'digest', value ->> 'chain'
    FROM step
    RETURNING 1
), contents AS (
    INSERT INTO hark.step_contents (workspace_id, run_id, number, content, failure, success_keys)
    SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, number, value ->> 'content',
           nullif(value -> 'failure', 'null'::jsonb), ARRAY(SELECT jsonb_array_elements_text(value -> 'success_keys'))
    FROM step
    RETURNING 1
)
UPDATE hark.runs
SET step_count = %(step_count)s, failure_count = failure_count + %(failures)s, chain = %(chain)s, active_at = now()
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s;

-- name: hold_spans
INSERT INTO hark.held_spans (workspace_id, trace_id, id, span)
SELECT %(workspace_id)s, s.trace_id, s.id, s.span
FROM unnest(%(trace_ids)s::text[], %(ids)s::text[], %(spans)s::text[]) AS s (trace_id, id, span)
ORDER BY s.trace_id, s.id
ON CONFLICT DO NOTHING;

-- name: held_spans
SELECT span FROM hark.held_spans WHERE workspace_id = %(workspace_id)s AND trace_id = ANY(%(trace_ids)s::text[]);

-- name: release_spans
-- By span, because others of the same trace may have arrived since these were read.
DELETE FROM hark.held_spans
WHERE workspace_id = %(workspace_id)s AND trace_id = ANY(%(trace_ids)s::text[])
  AND (trace_id, id) IN (SELECT * FROM unnest(%(trace_ids)s::text[], %(ids)s::text[]) AS s (trace_id, id));

-- name: existing_runs
SELECT id FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: quiet_traces
SELECT DISTINCT s.workspace_id, s.trace_id FROM hark.held_spans s
WHERE s.received_at < now() - %(quiet)s::interval
  AND (%(workspace_id)s::uuid IS NULL OR s.workspace_id = %(workspace_id)s::uuid)
  AND NOT EXISTS (
      SELECT 1 FROM hark.held_spans later
      WHERE later.workspace_id = s.workspace_id AND later.trace_id = s.trace_id
        AND later.received_at >= now() - %(quiet)s::interval
  )
LIMIT %(limit)s;
