-- name: claim_run
-- Of two workers with the same job, one gets a row. Raising the epoch fences out every earlier holder.
UPDATE hark.runs SET epoch = epoch + 1, leased_until = now() + %(hold)s::interval, active_at = now()
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND kind = 'hosted' AND status = 'running'
  AND (%(seize)s::boolean OR leased_until IS NULL OR leased_until < now())
RETURNING epoch;

-- name: extend_lease
UPDATE hark.runs SET leased_until = now() + %(hold)s::interval, active_at = now()
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND epoch = %(epoch)s AND status = 'running';

-- name: release_lease
UPDATE hark.runs SET leased_until = NULL
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND epoch = %(epoch)s;

-- name: append_journal
-- The update locks the run's row, so a takeover comes wholly before this write or wholly after.
WITH run AS (
    UPDATE hark.runs SET active_at = now()
    WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND epoch = %(epoch)s AND status = 'running'
    RETURNING workspace_id, id
), written AS (
    INSERT INTO hark.journal (workspace_id, run_id, key, kind, entry)
    SELECT workspace_id, id, %(key)s::text, %(kind)s::text, %(entry)s::text FROM run
    ON CONFLICT DO NOTHING
    RETURNING 1
)
SELECT id FROM run;

-- name: run_journal
SELECT key, kind, entry, at FROM hark.journal WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s;

-- name: orphaned_runs
-- A job that was lost before any worker claimed it has no lease at all. A child is resumed by its parent.
SELECT workspace_id, id FROM hark.runs r
WHERE status = 'running' AND kind = 'hosted'
  AND coalesce(leased_until, active_at + %(unclaimed)s::interval) < now()
  AND NOT EXISTS (
    SELECT 1 FROM hark.runs p WHERE p.workspace_id = r.workspace_id AND p.id = r.parent_run_id AND p.status = 'running'
  )
ORDER BY started_at
LIMIT %(limit)s;

-- name: past_cost_of_lessons
-- What the call cost when it last failed.
SELECT l.id, s.dollars, s.duration_ms
FROM hark.lessons l
JOIN hark.evidence e ON e.workspace_id = l.workspace_id AND e.run_id = l.source_run_id AND e.key = l.key
JOIN hark.steps s ON s.workspace_id = e.workspace_id AND s.run_id = e.run_id AND s.number = e.step
WHERE l.workspace_id = %(workspace_id)s AND l.id = ANY(%(ids)s::uuid[]);

-- name: running_children
SELECT id FROM hark.runs
WHERE workspace_id = %(workspace_id)s AND parent_run_id = %(run_id)s AND kind = 'hosted' AND status = 'running';

-- name: child_runs
SELECT r.id, r.parent_run_id, s.workflow, s.environment, left(r.task, 200) AS task, r.status,
       r.step_count AS tool_calls, r.dollars
FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND r.parent_run_id = ANY(%(parents)s::uuid[])
ORDER BY r.started_at, r.id
LIMIT %(limit)s;

-- name: nearest_successes
-- A run that found no cause may have been the wrong workflow, and a child's task was chosen by its parent.
SELECT workflow, max(1 - (embedding <=> %(vector)s::vector)) AS similarity
FROM (
    SELECT s.workflow, e.embedding
    FROM hark.experiences e
    JOIN hark.runs r ON r.workspace_id = e.workspace_id AND r.id = e.run_id
    JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
    WHERE e.workspace_id = %(workspace_id)s AND e.space = %(space)s AND e.invalidated_at IS NULL
      AND e.embedding IS NOT NULL AND r.kind = 'hosted' AND r.status = 'succeeded' AND r.parent_run_id IS NULL
      AND r.findings -> 0 ->> 'kind' NOT IN ('nothing_wrong', 'inconclusive')
    ORDER BY e.created_at DESC
    LIMIT 500
) AS successes
GROUP BY workflow;
