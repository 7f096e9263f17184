-- IS TRUE keeps a test from being used on an index. Otherwise the planner may walk a whole workspace.

-- name: clock
SELECT clock_timestamp() AS now;

-- name: writers_in_flight (postgres)
SELECT backend_xid::text AS id FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL;

-- name: writers_in_flight (cockroach)
-- A read waits for the writes before it, so there is nothing to wait for here.
SELECT '' AS id WHERE false;

-- name: runs_to_verify
SELECT r.*, s.skill, s.workflow, s.environment, now() AS now,
       EXISTS (
           SELECT 1 FROM hark.audit a
           WHERE r.erased_at IS NOT NULL AND a.workspace_id = r.workspace_id AND a.subject_id = r.id
             AND a.action = 'run_erased'
       ) AS erasure_audited
FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND (%(after_id)s::uuid IS NULL OR r.id > %(after_id)s::uuid)
ORDER BY r.id
LIMIT 500;

-- name: count_runs
SELECT count(*) AS runs, coalesce(sum(step_count), 0)::bigint AS steps, coalesce(sum(failure_count), 0)::bigint AS failures
FROM hark.runs WHERE workspace_id = %(workspace_id)s;

-- name: run_has_link
SELECT 1 FROM hark.runs r
WHERE r.workspace_id = %(workspace_id)s AND r.id = %(run_id)s AND (r.start_digest = %(chain)s OR EXISTS (
    SELECT 1 FROM hark.steps s WHERE s.workspace_id = r.workspace_id AND s.run_id = r.id AND s.chain = %(chain)s
));

-- name: partitions_to_refill
SELECT DISTINCT scope_id, space, {user_of_experience} AS "user" FROM hark.experiences e
WHERE workspace_id = %(workspace_id)s AND group_id IS NOT NULL AND invalidated_at IS NULL;

-- name: refill_partition
INSERT INTO hark.recall_index (shelf_id, group_id, experience_id, copies, embedding)
SELECT DISTINCT ON (group_id) %(partition_id)s::uuid, group_id, id, count(*) OVER (PARTITION BY group_id), embedding
FROM hark.experiences e
WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND space = %(space)s AND invalidated_at IS NULL
  AND {user_of_experience} IS NOT DISTINCT FROM %(user)s::text
ORDER BY group_id, created_at DESC;

-- name: erase_runs
-- What stays is the tombstone: the run's place, counts and digests.
UPDATE hark.runs
SET task = '', summary = NULL, findings = NULL, revision = NULL, opening = opening || %(no_brief)s::jsonb,
    leased_until = NULL, grown_at = NULL, machine = NULL, end_user = NULL, conversation = NULL,
    status = CASE WHEN status = 'running' THEN 'cancelled' ELSE status END,
    finished_at = coalesce(finished_at, now()), erased_at = coalesce(erased_at, now())
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(run_ids)s::uuid[]);

-- name: erase_step_contents
DELETE FROM hark.step_contents WHERE {of_runs};

-- name: erase_step_readings
DELETE FROM hark.step_readings WHERE {of_runs};

-- name: erase_journal
DELETE FROM hark.journal WHERE {of_runs};

-- name: erase_experience
UPDATE hark.experiences
SET content = %(content)s, space = NULL, embedding = NULL, group_id = NULL,
    invalidated_at = coalesce(invalidated_at, now()), invalidation_reason = coalesce(invalidation_reason, 'Erased')
WHERE {of_runs};

-- name: lessons_quoting_runs
-- With the claim of another run to show instead, where there is one.
SELECT l.id, l.kind, l.source_run_id, other.run_id AS other_run_id, other.claim AS other_claim
FROM hark.lessons l LEFT JOIN LATERAL (
    SELECT e.run_id, e.claim FROM hark.evidence e
    WHERE e.key = l.key AND e.scope_id = l.scope_id AND e.workspace_id = l.workspace_id AND e.supports
      AND e.at > l.counts_after
    ORDER BY e.at DESC
    LIMIT 1
) AS other ON true
WHERE (l.workspace_id = %(workspace_id)s) IS TRUE AND l.source_run_id = ANY(%(run_ids)s::uuid[]);

-- name: replace_lesson_claims
UPDATE hark.lessons AS l
SET claim = value -> 'claim', source_run_id = (value ->> 'source_run_id')::uuid,
    fingerprint_digest = value ->> 'fingerprint_digest', silenced_by = ARRAY[l.key]
FROM jsonb_array_elements(%(replaced)s::jsonb) AS replaced (value)
WHERE l.workspace_id = %(workspace_id)s AND l.id = ANY(%(ids)s::uuid[]) AND l.id = (value ->> 'id')::uuid;

-- name: erase_own_uses
UPDATE hark.uses SET snapshot = NULL WHERE {of_runs} AND snapshot IS NOT NULL;

-- name: erase_uses
UPDATE hark.uses SET snapshot = NULL
WHERE (workspace_id = %(workspace_id)s) IS TRUE AND source_run_id = ANY(%(run_ids)s::uuid[])
RETURNING run_id;

-- name: erase_quoted_recoveries
UPDATE hark.step_contents SET recovery = NULL
WHERE recovery IS NOT NULL AND recovery ->> 'source_run_id' = ANY(%(sources)s::text[])
  AND (workspace_id = %(workspace_id)s) IS TRUE;

-- name: replace_openings
UPDATE hark.runs SET opening = %(openings)s::jsonb -> id::text
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(run_ids)s::uuid[]);

-- name: replace_journal_entry
UPDATE hark.journal SET entry = %(entry)s
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s AND key = %(key)s;

-- name: add_policy
INSERT INTO hark.policies (workspace_id, id, action, older_than_days, environment, skill_digest, superseded_skill)
VALUES (%(workspace_id)s, %(id)s, %(action)s, %(older_than_days)s, %(environment)s, %(skill_digest)s, %(superseded_skill)s)
ON CONFLICT DO NOTHING;

-- name: remove_policy
DELETE FROM hark.policies WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: list_policies
SELECT workspace_id, id, action, older_than_days, environment, skill_digest, superseded_skill FROM hark.policies
WHERE %(workspace_id)s::uuid IS NULL OR workspace_id = %(workspace_id)s::uuid
ORDER BY created_at;

-- fragment: covered_by_policy
r.erased_at IS NULL AND r.finished_at < coalesce(now() - %(age)s::interval, '9999-01-01')
  AND (%(environment)s::text IS NULL OR %(environment)s::text = ANY(r.alias_environments)
       OR %(environment)s::text = (SELECT environment FROM hark.scopes WHERE workspace_id = r.workspace_id AND id = r.scope_id))
  AND (%(skill_digest)s::text IS NULL OR r.skill_digest = %(skill_digest)s::text)
  AND (NOT %(superseded_skill)s::boolean OR r.skill_digest <> (
      SELECT latest.skill_digest FROM hark.runs latest
      WHERE latest.workspace_id = r.workspace_id AND latest.scope_id = r.scope_id AND latest.skill_digest IS NOT NULL
      ORDER BY latest.started_at DESC
      LIMIT 1
  ))

-- name: runs_to_erase
SELECT r.id FROM hark.runs r WHERE r.workspace_id = %(workspace_id)s AND {covered_by_policy}
ORDER BY r.finished_at
LIMIT %(limit)s;

-- name: runs_to_invalidate
-- An experience is dated by its run's first finish.
SELECT r.id FROM hark.experiences e, LATERAL (
    SELECT r.id FROM hark.runs r WHERE r.workspace_id = e.workspace_id AND r.id = e.run_id AND {covered_by_policy} LIMIT 1
) AS r
WHERE e.workspace_id = %(workspace_id)s AND e.invalidated_at IS NULL
  AND e.created_at < coalesce(now() - %(age)s::interval, '9999-01-01')
ORDER BY e.created_at
LIMIT %(limit)s;

-- name: erasures_that_met_a_run
-- Only a run that had not finished by the time of an erasure can have quoted the erased run since.
SELECT a.workspace_id, a.subject_id AS run_id
FROM hark.workspaces w JOIN hark.audit a ON a.workspace_id = w.id AND a.at > now() - %(within)s::interval
WHERE a.action = 'run_erased' AND EXISTS (
    SELECT 1 FROM hark.uses u JOIN hark.runs r ON r.workspace_id = u.workspace_id AND r.id = u.run_id
    WHERE u.source_run_id = a.subject_id AND u.workspace_id = a.workspace_id
      AND (r.finished_at IS NULL OR r.finished_at > a.at OR u.snapshot IS NOT NULL)
);
