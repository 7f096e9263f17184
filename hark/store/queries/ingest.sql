-- name: run_to_import_into
SELECT r.*, EXISTS (
    SELECT 1 FROM hark.experiences e
    WHERE e.workspace_id = r.workspace_id AND e.run_id = r.id AND e.invalidated_at IS NOT NULL
) AS invalidated
FROM ({run}) AS r;

-- name: step_outlines
SELECT key AS id, tool, ok FROM hark.steps
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s ORDER BY number;

-- fragment: nearby_scopes
c.workspace_id = %(workspace_id)s
AND (c.skill, c.workflow) IN (SELECT * FROM unnest(%(skills)s::text[], %(workflows)s::text[]) AS s (skill, workflow))
AND (%(scope_ids)s::uuid[] IS NULL OR c.id = ANY(%(scope_ids)s::uuid[]))

-- name: steps_of_nearby_runs
-- No index finds a step by its id alone, so each run of those days is asked. The LIMIT holds the planner to that.
SELECT r.id AS run_id, s.key AS id
FROM hark.scopes c
JOIN hark.runs r ON r.workspace_id = c.workspace_id AND r.scope_id = c.id
CROSS JOIN LATERAL (
    SELECT key FROM hark.steps
    WHERE workspace_id = r.workspace_id AND run_id = r.id AND key = ANY(%(step_ids)s::text[]) LIMIT %(limit)s
) AS s
WHERE {nearby_scopes}
  AND r.started_at BETWEEN %(since)s AND %(until)s AND r.id <> %(run_id)s
ORDER BY r.recorded_at DESC;

-- name: nearby_report_of_task
SELECT r.id
FROM hark.scopes c
JOIN hark.runs r ON r.workspace_id = c.workspace_id AND r.scope_id = c.id
WHERE {nearby_scopes}
  AND r.started_at BETWEEN %(since)s AND %(until)s AND r.kind = 'reported' AND r.task = %(task)s
LIMIT 1;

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
