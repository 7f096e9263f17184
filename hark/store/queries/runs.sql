-- fragment: next_link (postgres)
encode(sha256(convert_to(chain || %(digest)s::text, 'UTF8')), 'hex')

-- fragment: next_link (cockroach)
sha256(chain || %(digest)s::text)

-- fragment: insert_uses
-- Needs a CTE `run` that holds the run's row.
INSERT INTO hark.uses (workspace_id, run_id, memory_id, effect, memory_kind, source_run_id, snapshot, after_step)
SELECT run.workspace_id, run.id, (u.value ->> 'memory_id')::uuid, u.value ->> 'effect', u.value ->> 'memory_kind',
       (u.value ->> 'source_run_id')::uuid, u.value -> 'snapshot', run.step_count
FROM run, jsonb_array_elements(%(uses)s::jsonb) AS u (value)
ON CONFLICT DO NOTHING
RETURNING 1

-- name: ensure_scope
INSERT INTO hark.scopes (workspace_id, id, skill, workflow, environment)
VALUES (%(workspace_id)s, %(scope_id)s, %(skill)s, %(workflow)s, %(environment)s)
ON CONFLICT DO NOTHING;

-- name: set_holdout
UPDATE hark.scopes SET holdout = %(holdout)s WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s;

-- name: insert_run
-- No row comes back when the id is taken: the caller compares start digests.
WITH run AS (
    INSERT INTO hark.runs (workspace_id, id, scope_id, kind, task, revision, skill_digest, holdout, held_out,
                           opening, start_digest, chain, job, epoch, started_at)
    VALUES (%(workspace_id)s, %(run_id)s, %(scope_id)s, %(kind)s, %(task)s, %(revision)s, %(skill_digest)s,
            %(holdout)s, %(held_out)s, %(opening)s, %(start_digest)s, %(start_digest)s, %(job)s::jsonb,
            %(epoch)s, coalesce(%(started_at)s::timestamptz, clock_timestamp()))
    ON CONFLICT DO NOTHING
    RETURNING workspace_id, id, step_count
), used AS ({insert_uses})
SELECT id FROM run;

-- name: record_uses
WITH run AS (
    SELECT workspace_id, id, step_count FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s
)
{insert_uses};

-- name: get_run
SELECT r.*, s.skill, s.workflow, s.environment, now() AS now
FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND r.id = %(run_id)s;

-- name: lock_run
SELECT *, now() AS now FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s FOR UPDATE;

-- fragment: appended_step
-- Updating the run's row numbers parallel steps, extends the chain, and fences out a stale worker, a
-- finished run and a revoked key. A repeated step breaks the unique key, which undoes all of it.
WITH run AS (
    UPDATE hark.runs
    SET step_count = step_count + 1,
        failure_count = failure_count + CASE WHEN %(ok)s::boolean THEN 0 ELSE 1 END,
        chain = {next_link},
        active_at = now()
    WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND status = 'running' AND epoch = %(epoch)s
      AND step_count < %(most_steps)s AND {key_is_live}
    RETURNING workspace_id, id, step_count, chain
), place AS (
    INSERT INTO hark.steps (workspace_id, run_id, number, key, tool, ok, duration_ms, dollars, at, digest, chain)
    SELECT workspace_id, id, step_count, %(key)s::text, %(tool)s::text, %(ok)s::boolean,
           %(duration_ms)s::double precision, %(dollars)s::double precision,
           coalesce(%(at)s::timestamptz, clock_timestamp()), %(digest)s::text, chain
    FROM run
    RETURNING 1
), content AS (
    INSERT INTO hark.step_contents (workspace_id, run_id, number, content, failure, success_keys, recovery)
    SELECT workspace_id, id, step_count, %(content)s::text, %(failure)s::jsonb, %(success_keys)s::text[],
           %(recovery)s::jsonb
    FROM run
    RETURNING 1
)

-- name: append_step
{appended_step}
SELECT step_count AS number FROM run;

-- name: append_step_with_uses
{appended_step}, used AS ({insert_uses})
SELECT step_count AS number FROM run;

-- name: explain_refused_step
SELECT {key_is_live} AS key_is_live, r.status, r.kind, r.epoch, r.step_count,
       s.number, s.digest, c.failure, c.recovery
FROM (SELECT 1) AS always
LEFT JOIN hark.runs r ON r.workspace_id = %(workspace_id)s AND r.id = %(run_id)s
LEFT JOIN hark.steps s ON s.workspace_id = r.workspace_id AND s.run_id = r.id AND s.key = %(key)s
LEFT JOIN hark.step_contents c ON c.workspace_id = s.workspace_id AND c.run_id = s.run_id AND c.number = s.number;

-- name: run_steps
-- An erased step has no content.
SELECT s.number, s.key, s.tool, s.ok, s.duration_ms, s.dollars, s.at, s.digest, s.chain, s.recorded_at,
       c.content, c.failure, c.recovery
FROM hark.steps s
LEFT JOIN hark.step_contents c ON c.workspace_id = s.workspace_id AND c.run_id = s.run_id AND c.number = s.number
WHERE s.workspace_id = %(workspace_id)s AND s.run_id = %(run_id)s AND s.number > %(after)s
ORDER BY s.number
LIMIT %(limit)s;

-- name: close_run
-- The last two terms price a run whose steps were priced one by one.
UPDATE hark.runs
SET status = %(status)s, summary = %(summary)s, findings = %(findings)s, finish_digest = %(finish_digest)s,
    finished_at = coalesce(%(finished_at)s::timestamptz, clock_timestamp()), leased_until = NULL,
    dollars = coalesce(%(dollars)s::double precision, CASE WHEN kind <> 'hosted' THEN (
        SELECT sum(dollars) FROM hark.steps WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s
    ) END)
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s
RETURNING *, now() AS now;

-- name: count_repeated_failures
-- Run before the run's own votes are stored, and again after it has grown.
UPDATE hark.runs SET repeat_count = (
    SELECT count(*) FROM unnest(%(fingerprint_digests)s::text[]) AS f (digest)
    WHERE EXISTS (
        SELECT 1 FROM hark.lessons l
        WHERE l.fingerprint_digest = f.digest AND l.scope_id = %(scope_id)s AND l.workspace_id = %(workspace_id)s
          AND (l.source_run_id <> %(run_id)s OR l.supporting_runs > 1)
    )
)
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s;

-- name: abandoned_runs
SELECT workspace_id, id, active_at FROM hark.runs
WHERE status = 'running' AND kind <> 'hosted' AND active_at < now() - %(idle)s::interval
ORDER BY started_at
LIMIT %(limit)s;
