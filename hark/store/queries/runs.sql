-- fragment: next_link (postgres)
encode(sha256(convert_to(chain || (%(steps)s::jsonb -> place::int4 ->> 'digest'), 'UTF8')), 'hex')

-- fragment: next_link (cockroach)
sha256(chain || (%(steps)s::jsonb -> place::int4 ->> 'digest'))

-- fragment: insert_uses
-- Needs a CTE `run` that holds the run's row.
INSERT INTO hark.uses (workspace_id, run_id, memory_id, effect, memory_kind, source_run_id, snapshot, after_step)
SELECT run.workspace_id, run.id, (u.value ->> 'memory_id')::uuid, u.value ->> 'effect', u.value ->> 'memory_kind',
       (u.value ->> 'source_run_id')::uuid, u.value -> 'snapshot', run.step_count
FROM run, jsonb_array_elements(%(uses)s::jsonb) AS u (value)
ON CONFLICT DO NOTHING
RETURNING 1

-- name: ensure_scope
INSERT INTO hark.scopes (workspace_id, id, skill, workflow, environment, rules_version)
VALUES (%(workspace_id)s, %(scope_id)s, %(skill)s, %(workflow)s, %(environment)s, %(version)s)
ON CONFLICT DO NOTHING;

-- name: set_holdout
-- Another share begins another comparison. Ending the holdout keeps the last one readable.
UPDATE hark.scopes
SET holdout = %(holdout)s::float8,
    holdout_since = CASE WHEN %(holdout)s::float8 NOT IN (0, holdout) THEN clock_timestamp() ELSE holdout_since END
WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s;

-- name: insert_run
-- No row comes back when the id is taken. A run begins after the one before it, even if the clock has stepped back.
WITH run AS (
    INSERT INTO hark.runs (workspace_id, id, scope_id, kind, task, revision, skill_digest, machine, end_user,
                           parent_run_id, conversation, alias_environments, holdout, held_out, opening,
                           start_digest, chain, job, epoch, alias_ids, started_at)
    VALUES (%(workspace_id)s, %(run_id)s, %(scope_id)s, %(kind)s, %(task)s, %(revision)s, %(skill_digest)s,
            %(machine)s, %(user)s, %(parent_run_id)s, %(conversation)s, %(alias_environments)s::text[],
            %(holdout)s, %(held_out)s, %(opening)s, %(start_digest)s, %(start_digest)s, %(job)s::jsonb, %(epoch)s,
            (SELECT array_agg(id) FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND id = ANY(%(alias_ids)s::uuid[])),
            coalesce(%(started_at)s::timestamptz, greatest(clock_timestamp(), (
                SELECT greatest(started_at, last_step_at, finished_at) + INTERVAL '1 microsecond' FROM hark.runs
                WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s ORDER BY started_at DESC LIMIT 1
            ))))
    ON CONFLICT DO NOTHING
    RETURNING workspace_id, id, step_count
), used AS ({insert_uses})
SELECT id FROM run;

-- name: record_uses
WITH run AS (
    SELECT workspace_id, id, step_count FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s
)
{insert_uses};

-- fragment: of_runs
workspace_id = %(workspace_id)s AND run_id = ANY(%(run_ids)s::uuid[])

-- fragment: runs_with_scopes
SELECT r.*, s.skill, s.workflow, s.environment, now() AS now
FROM hark.runs r, LATERAL (
    SELECT skill, workflow, environment FROM hark.scopes WHERE workspace_id = r.workspace_id AND id = r.scope_id LIMIT 1
) AS s
WHERE r.workspace_id = %(workspace_id)s

-- fragment: run
{runs_with_scopes} AND r.id = %(run_id)s

-- name: get_runs
{runs_with_scopes} AND r.id = ANY(%(run_ids)s::uuid[]);

-- name: lock_runs
{runs_with_scopes} AND r.id = ANY(%(run_ids)s::uuid[]) ORDER BY r.id FOR UPDATE OF r;

-- name: get_run
{run};

-- name: lock_run
{run} FOR UPDATE OF r;

-- fragment: appended_steps
-- Locking the run's row numbers parallel steps, extends the chain, and fences out a stale worker, a finished
-- run and a revoked API key. A repeated step id breaks a unique constraint, which undoes all of it.
-- A step without a time of its own comes after the one before it, even if the clock has stepped back.
WITH RECURSIVE locked AS (
    SELECT workspace_id, id, step_count, chain,
           greatest(clock_timestamp(), greatest(started_at, last_step_at) + INTERVAL '1 microsecond') AS now
    FROM hark.runs
    WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s AND (status = 'running' OR %(late)s::boolean)
      AND erased_at IS NULL AND epoch = %(epoch)s AND step_count + %(count)s::bigint <= %(most_steps)s AND {key_is_live}
    FOR UPDATE
), link (place, chain) AS (
    SELECT 0::bigint, chain FROM locked
    UNION ALL
    SELECT place + 1, {next_link} FROM link WHERE place < %(count)s::bigint
), step AS (
    SELECT workspace_id, id AS run_id, step_count + place AS number, link.chain, value,
           coalesce((value ->> 'at')::timestamptz, locked.now) AS at
    FROM locked, link, LATERAL (SELECT %(steps)s::jsonb -> (place - 1)::int4 AS value) AS sent
    WHERE place > 0
), places AS (
    INSERT INTO hark.steps (workspace_id, run_id, number, key, tool, ok, duration_ms, dollars, at, digest, chain)
    SELECT workspace_id, run_id, number, value ->> 'id', value ->> 'tool', (value ->> 'ok')::boolean,
           (value ->> 'duration_ms')::double precision, (value ->> 'dollars')::double precision, at,
           value ->> 'digest', chain
    FROM step
    RETURNING 1
), contents AS (
    INSERT INTO hark.step_contents (workspace_id, run_id, number, content, recovery)
    SELECT workspace_id, run_id, number, value ->> 'content', %(recovery)s::jsonb FROM step
    RETURNING 1
), readings AS (
    INSERT INTO hark.step_readings (workspace_id, run_id, number, failure, success_keys)
    SELECT workspace_id, run_id, number, {step_reading} FROM step
    RETURNING 1
), run AS (
    UPDATE hark.runs
    SET step_count = step_count + %(count)s::bigint, failure_count = failure_count + %(failures)s::bigint,
        chain = (SELECT chain FROM link WHERE place = %(count)s::bigint),
        last_step_at = greatest(last_step_at, (SELECT max(at) FROM step)), active_at = now(),
        grown_at = CASE WHEN status <> 'running' THEN coalesce(grown_at, now()) END,
        effort = coalesce(effort, 0) + %(effort)s::bigint,
        searching_steps = coalesce(searching_steps, 0) + least(%(effort)s::bigint, 1),
        asked_at_step = coalesce(
            asked_at_step, CASE WHEN coalesce(effort, 0) + %(effort)s::bigint >= %(ask_from)s::bigint THEN step_count + 1 END
        )
    WHERE workspace_id = %(workspace_id)s AND id = (SELECT id FROM locked)
    RETURNING workspace_id, id, step_count, asked_at_step, held_out, scope_id, alias_ids, end_user, conversation
)

-- fragment: step_reading
nullif(value -> 'failure', 'null'::jsonb), ARRAY(SELECT jsonb_array_elements_text(value -> 'success_keys'))

-- fragment: step_answer
SELECT step_count AS number, asked_at_step, held_out, ({reminders}) AS reminders FROM run

-- name: append_steps
{appended_steps}
{step_answer};

-- name: append_steps_with_uses
{appended_steps}, used AS ({insert_uses})
{step_answer};

-- name: explain_refused_step
SELECT {key_is_live} AS key_is_live, r.status, r.kind, r.epoch, r.step_count, r.asked_at_step,
       s.number, s.digest, g.failure, c.recovery
FROM (SELECT 1) AS always
LEFT JOIN hark.runs r ON r.workspace_id = %(workspace_id)s AND r.id = %(run_id)s
LEFT JOIN hark.steps s ON s.workspace_id = r.workspace_id AND s.run_id = r.id AND s.key = %(step_id)s
LEFT JOIN hark.step_contents c ON c.workspace_id = s.workspace_id AND c.run_id = s.run_id AND c.number = s.number
LEFT JOIN hark.step_readings g ON g.workspace_id = s.workspace_id AND g.run_id = s.run_id AND g.number = s.number;

-- name: run_steps
-- An erased step has no content. With a limit inside, each is looked up by its number whatever the statistics say.
SELECT s.number, s.key AS id, s.tool, s.ok, s.duration_ms, s.dollars, s.at, s.digest, s.chain, s.recorded_at,
       c.content, g.failure, c.recovery
FROM hark.steps s
LEFT JOIN LATERAL (
    SELECT content, recovery FROM hark.step_contents
    WHERE workspace_id = s.workspace_id AND run_id = s.run_id AND number = s.number LIMIT 1
) AS c ON true
LEFT JOIN LATERAL (
    SELECT failure FROM hark.step_readings
    WHERE workspace_id = s.workspace_id AND run_id = s.run_id AND number = s.number LIMIT 1
) AS g ON true
WHERE s.workspace_id = %(workspace_id)s AND s.run_id = %(run_id)s AND s.number > %(after)s
ORDER BY s.number
LIMIT %(limit)s;

-- name: close_run
-- The last two terms price a run whose steps were priced one by one.
UPDATE hark.runs
SET status = %(status)s, summary = %(summary)s, findings = %(findings)s, finish_digest = %(finish_digest)s,
    finished_at = coalesce(%(finished_at)s::timestamptz, greatest(clock_timestamp(), started_at, last_step_at)),
    leased_until = NULL, grown_at = NULL,
    dollars = coalesce(%(dollars)s::double precision, CASE WHEN kind <> 'hosted' THEN (
        SELECT sum(dollars) FROM hark.steps WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s
    ) END)
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s
RETURNING status, summary, findings, dollars, finish_digest, finished_at, step_count, failure_count, chain;

-- name: count_repeated_failures
-- Run before the run's own votes are stored, and again after it has grown.
UPDATE hark.runs SET repeat_count = (
    SELECT count(*) FROM unnest(%(fingerprint_digests)s::text[]) AS f (digest)
    WHERE (
        SELECT true FROM hark.lessons l
        WHERE l.fingerprint_digest = f.digest AND l.scope_id = %(scope_id)s AND l.workspace_id = %(workspace_id)s
          AND (l.source_run_id <> %(run_id)s OR l.supporting_runs > 1)
        LIMIT 1
    )
)
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s;

-- name: abandoned_runs
SELECT workspace_id, id, greatest(started_at, last_step_at) AS last_at FROM hark.runs
WHERE status = 'running' AND kind <> 'hosted' AND active_at < now() - %(idle)s::interval
ORDER BY started_at
LIMIT %(limit)s;
