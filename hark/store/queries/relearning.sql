-- name: request_relearning
UPDATE hark.scopes SET rules_version = NULL
WHERE workspace_id = %(workspace_id)s AND NOT EXISTS (
    SELECT 1 FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND rules_version IS DISTINCT FROM %(version)s
);

-- name: outdated_scopes
SELECT workspace_id, id AS scope_id FROM hark.scopes
WHERE rules_version IS DISTINCT FROM %(version)s
  AND (%(workspace_id)s::uuid IS NULL OR workspace_id = %(workspace_id)s::uuid)
ORDER BY relearned_until IS NULL, workspace_id, id;

-- name: runs_to_relearn
SELECT count(*) AS runs
FROM hark.scopes s JOIN hark.runs r ON r.workspace_id = s.workspace_id AND r.scope_id = s.id
WHERE s.workspace_id = %(workspace_id)s AND s.rules_version IS DISTINCT FROM %(version)s
  AND (s.relearning_version IS DISTINCT FROM %(version)s OR (r.started_at, r.id) > (s.relearned_until, s.relearned_run_id));

-- name: lock_relearning
-- An update, because SELECT FOR UPDATE would also hold up every run that starts in the scope.
-- A place that other rules reached counts for nothing.
UPDATE hark.scopes
SET rules_version = NULL, relearned_until = CASE WHEN relearning_version = %(version)s THEN relearned_until END
WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s AND rules_version IS DISTINCT FROM %(version)s
RETURNING relearned_until, relearned_run_id;

-- name: next_run_to_relearn
SELECT id, started_at FROM hark.runs
WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s
  AND started_at >= coalesce(%(relearned_until)s::timestamptz, '0001-01-02')
  AND (%(relearned_until)s::timestamptz IS NULL OR started_at > %(relearned_until)s OR id > %(relearned_run_id)s::uuid)
ORDER BY started_at, id
LIMIT 1;

-- name: advance_relearning
UPDATE hark.scopes SET relearning_version = %(version)s, relearned_until = %(started_at)s, relearned_run_id = %(id)s
WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s;

-- name: finish_relearning
UPDATE hark.scopes
SET rules_version = %(version)s, relearning_version = NULL, relearned_until = NULL, relearned_run_id = NULL
WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s;

-- name: replace_step_readings
WITH replaced AS (
    INSERT INTO hark.step_readings (workspace_id, run_id, number, failure, success_keys)
    SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, (value ->> 'number')::bigint, {step_reading}
    FROM jsonb_array_elements(%(readings)s::jsonb) AS reading (value)
    ON CONFLICT (workspace_id, run_id, number) DO UPDATE
    SET failure = excluded.failure, success_keys = excluded.success_keys
    RETURNING 1
)
UPDATE hark.runs SET failure_count = %(failures)s, repeat_count = least(repeat_count, %(failures)s)
WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s;

-- fragment: claims_of_run
e.workspace_id = %(workspace_id)s AND e.run_id = %(run_id)s AND e.supports

-- name: keep_invalidated_steps
INSERT INTO hark.invalidated_steps (workspace_id, run_id, step, lesson_id)
SELECT e.workspace_id, e.run_id, e.step, l.id
FROM hark.evidence e JOIN hark.lessons l ON l.key = e.key AND l.scope_id = e.scope_id AND l.workspace_id = e.workspace_id
WHERE {claims_of_run} AND l.state = 'invalidated' AND e.at <= l.invalidated_at
ON CONFLICT DO NOTHING;

-- name: invalidated_steps
SELECT s.step, l.kind, l.invalidated_at
FROM hark.invalidated_steps s JOIN hark.lessons l ON l.workspace_id = s.workspace_id AND l.id = s.lesson_id
WHERE s.workspace_id = %(workspace_id)s AND s.run_id = %(run_id)s AND l.state = 'invalidated';

-- name: lessons_of_run
-- Every key that the run has a claim under, with the lesson there if it has not been invalidated.
SELECT e.key, e.step, e.claim ->> 'pattern' AS pattern, l.id, l.kind, l.state
FROM hark.evidence e LEFT JOIN LATERAL (
    SELECT id, kind, state FROM hark.lessons
    WHERE key = e.key AND scope_id = e.scope_id AND workspace_id = e.workspace_id {current_lesson}
) AS l ON true
WHERE {claims_of_run}
ORDER BY e.key;

-- name: move_lesson
-- Not to a key that has had a lesson, nor from one that an earlier run, already learned again, still claims.
-- With no supporting runs, its evidence is counted afresh when it is next judged.
UPDATE hark.lessons AS l SET key = %(key)s, supporting_runs = 0
WHERE workspace_id = %(workspace_id)s AND id = %(id)s AND state <> 'invalidated'
  AND NOT EXISTS (
      SELECT 1 FROM hark.lessons WHERE key = %(key)s AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s
  )
  AND NOT EXISTS (
      SELECT 1 {live_evidence} AND e.supports AND EXISTS (
          SELECT 1 FROM hark.runs r
          WHERE r.workspace_id = e.workspace_id AND r.id = e.run_id
            AND (r.started_at, r.id) < (%(started_at)s::timestamptz, %(run_id)s::uuid)
      )
  );

-- name: discount_evidence
UPDATE hark.lessons SET counts_after = %(until)s, supporting_runs = 0
WHERE key = ANY(%(keys)s::text[]) AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s
  AND state <> 'invalidated' AND counts_after < %(until)s;

-- name: name_successor
-- Once the lesson has no evidence left. Those that led to it now lead straight on.
UPDATE hark.lessons AS l SET successor_id = nullif(heir.id, l.id)
FROM (
    SELECT id FROM hark.lessons
    WHERE key = %(key)s AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s {current_lesson}
) AS heir
WHERE l.workspace_id = %(workspace_id)s AND (l.id = %(id)s OR l.successor_id = %(id)s) AND EXISTS (
    SELECT 1 FROM hark.lessons
    WHERE workspace_id = %(workspace_id)s AND id = %(id)s AND supporting_runs = 0 AND state <> 'invalidated'
);
