-- name: try_to_queue (postgres)
-- Whether queue_for_keys would not have had to wait. If so, its locks are taken.
SELECT coalesce(bool_and(
    CASE WHEN alone THEN pg_try_advisory_xact_lock(id) ELSE pg_try_advisory_xact_lock_shared(id) END
), true) AS is_first
FROM unnest(%(ids)s::bigint[], %(alone)s::boolean[]) AS lock (id, alone);

-- name: try_to_queue (cockroach)
-- Its transactions are serializable, and one that read the latest evidence would lose to every new vote.
-- So the run's own rows are always committed first.
SELECT false AS is_first;

-- name: add_to_backlog
INSERT INTO hark.backlog (workspace_id, run_id, scope_id, changes)
VALUES (%(workspace_id)s, %(run_id)s, %(scope_id)s, %(changes)s);

-- fragment: scope_backlog
SELECT run_id FROM hark.backlog WHERE scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s ORDER BY at

-- name: lead_backlog
-- Whoever has locked the oldest entry works through the rest, and looks again after committing.
SELECT 1 FROM hark.backlog WHERE workspace_id = %(workspace_id)s AND run_id = ({scope_backlog} LIMIT 1)
FOR UPDATE SKIP LOCKED;

-- name: take_backlog
WITH taken AS (
    DELETE FROM hark.backlog
    WHERE workspace_id = %(workspace_id)s AND run_id = ANY(ARRAY({scope_backlog} LIMIT 200 FOR UPDATE SKIP LOCKED))
    RETURNING run_id, changes, at
)
SELECT taken.changes, r.* FROM taken, LATERAL ({runs_with_scopes} AND r.id = taken.run_id LIMIT 1) AS r
ORDER BY taken.at;

-- name: scopes_with_backlog
SELECT DISTINCT workspace_id, scope_id FROM hark.backlog LIMIT 200;

-- name: drop_groups_from_backlog
-- After a restore, which has counted the groups afresh.
UPDATE hark.backlog SET changes = changes || '{"groups": []}'::jsonb WHERE workspace_id = %(workspace_id)s;

-- name: cancel_joining_groups
UPDATE hark.backlog SET changes = changes || '{"groups": []}'::jsonb
WHERE workspace_id = %(workspace_id)s AND run_id = ANY(%(run_ids)s) AND changes -> 'groups' <> '[]'::jsonb
RETURNING run_id;

-- name: grown_runs
SELECT workspace_id, id AS run_id, greatest(finished_at, last_step_at) AS ended_at FROM hark.runs
WHERE grown_at IS NOT NULL
ORDER BY grown_at
LIMIT 50;
