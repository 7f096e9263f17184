-- name: lock_demo_total
-- Admissions queue on this row, so the counts that follow are exact.
INSERT INTO hark.demo_total AS t (id, runs) VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET runs = t.runs;

-- name: demo_usage
-- A run that failed is not held against its visitor. It counts towards the server's caps only if it cost money.
SELECT now() AS now,
       coalesce((SELECT runs FROM hark.demo_total), 0) - (
           SELECT count(*) FROM hark.demo_runs d
           JOIN hark.runs r ON r.workspace_id = d.workspace_id AND r.id = d.run_id
           WHERE r.status = 'failed' AND r.dollars = 0
       ) AS in_all,
       count(*) AS today,
       min(d.started_at) AS oldest_today,
       count(*) FILTER (WHERE d.workspace_id = %(workspace_id)s::uuid AND r.status <> 'failed') AS in_this_demo,
       min(d.started_at) FILTER (WHERE d.workspace_id = %(workspace_id)s::uuid AND r.status <> 'failed')
           AS oldest_in_this_demo,
       count(*) FILTER (WHERE r.status = 'running') AS at_once
FROM hark.demo_runs d JOIN hark.runs r ON r.workspace_id = d.workspace_id AND r.id = d.run_id
WHERE d.started_at > now() - INTERVAL '24 hours' AND (r.status <> 'failed' OR coalesce(r.dollars, 1) > 0);

-- name: demo_client_windows
SELECT name, taken, ends_at - now() AS time_left FROM hark.rate_windows
WHERE name = ANY (%(names)s::text[]) AND ends_at > now();

-- name: count_demo_run
WITH counted AS (UPDATE hark.demo_total SET runs = runs + 1 WHERE id = 1 RETURNING 1)
INSERT INTO hark.demo_runs (workspace_id, run_id) VALUES (%(workspace_id)s, %(run_id)s);

-- name: delete_expired_workspaces
DELETE FROM hark.workspaces
WHERE id IN (SELECT id FROM hark.workspaces WHERE expires_at < now() - %(grace)s::interval LIMIT 50);

-- name: succeeded_runs
SELECT count(*) AS runs FROM hark.runs WHERE workspace_id = %(workspace_id)s AND status = 'succeeded';

-- name: keep_workspace
UPDATE hark.workspaces SET expires_at = NULL WHERE id = %(workspace_id)s;
