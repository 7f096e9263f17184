-- fragment: lesson_columns
l.id, l.key, l.claim, l.source_run_id, l.supporting_runs, l.calls_lost, l.last_seen_at,
l.revisions, l.skill_digests, l.failed_probes, l.next_probe_at, l.probe_run_id, l.probe_until, l.runs_to_probe,
l.mistake, l.pinned, l.wording

-- fragment: lesson_applies
{lesson_stands}
AND (l.only_machines IS NULL OR coalesce(r.machine, '') = ANY(l.only_machines))
AND (l.only_users IS NULL OR coalesce(r.end_user, '') = ANY(l.only_users))

-- fragment: lesson_stands
-- For the lesson `l` and the run `r`. An alias's lesson gives way to what the run's own scope has found.
l.state = 'active'
AND (l.scope_id = r.scope_id OR (
    coalesce((
        SELECT state NOT IN ('active', 'held', 'invalidated') AND counts_after < l.last_seen_at FROM hark.lessons
        WHERE key = l.key AND scope_id = r.scope_id AND workspace_id = l.workspace_id
        ORDER BY counts_after DESC LIMIT 1
    ), true)
    AND (
        SELECT at FROM hark.evidence
        WHERE key = l.key AND scope_id = r.scope_id AND workspace_id = l.workspace_id AND supports = false
          AND at > l.last_seen_at AND NOT withdrawn AND (l.only_users IS NULL OR end_user = r.end_user)
          AND (l.only_machines IS NULL OR machine = r.machine OR '' = ANY(l.only_machines))
        ORDER BY at DESC LIMIT 1
    ) IS NULL
))

-- fragment: current_lesson
-- Ends a lookup of one key. Only lessons_by_key gives this order, so it is used whatever the statistics
-- say. A test for `active` in here would invite a walk through the scope's lessons_to_brief.
AND state <> 'invalidated' ORDER BY counts_after DESC LIMIT 1

-- fragment: run_and_lessons
-- Needs a CTE `wanted` that holds the lesson keys, and a condition after it. Always one row at least, so that
-- a revoked API key, an absent run and no lesson can be told apart.
SELECT {key_is_live} AS key_is_live, now() AS now, r.status, r.revision, r.skill_digest,
       -- A run on trial goes without single memories, in its warnings as in its brief.
       -- Asked with EXISTS, Postgres may first hash the uses of every run.
       r.held_out OR (l.mistake IS NOT NULL AND (
           SELECT true FROM hark.uses
           WHERE workspace_id = r.workspace_id AND run_id = r.id AND effect = 'held_out' AND snapshot ->> 'mistake' = l.mistake
           LIMIT 1
       ) IS NOT NULL) AS held_out,
       {lesson_columns},
       (
           -- The other runs that it has warned, under any of its keys, since the failure was last seen.
           SELECT count(DISTINCT u.run_id) FROM hark.lessons sibling, LATERAL (
               SELECT run_id FROM hark.uses
               WHERE memory_id = sibling.id AND workspace_id = sibling.workspace_id AND at > l.last_seen_at
                 AND effect IN ('warned', 'withheld') AND run_id <> r.id
               ORDER BY at DESC LIMIT 32
           ) AS u
           WHERE l.runs_to_probe IS NOT NULL AND sibling.fingerprint_digest = l.fingerprint_digest
             AND sibling.scope_id = l.scope_id AND sibling.workspace_id = l.workspace_id
       ) AS runs_held_back
FROM (SELECT 1) AS always
LEFT JOIN hark.runs r ON r.workspace_id = (SELECT %(workspace_id)s::uuid) AND r.id = %(run_id)s
LEFT JOIN LATERAL (
    SELECT l.* FROM unnest((SELECT keys FROM wanted)) AS k (key), unnest(r.scope_id || r.alias_ids) AS scope (id), LATERAL (
        SELECT * FROM hark.lessons
        WHERE key = k.key AND scope_id = scope.id AND workspace_id = r.workspace_id {current_lesson}
    ) AS l
) AS l ON

-- fragment: unsilenced_dead_ends
{run_and_lessons} {lesson_applies}
    AND NOT EXISTS (
        SELECT 1 FROM hark.step_readings c
        WHERE c.workspace_id = %(workspace_id)s AND c.run_id = %(run_id)s AND c.success_keys && l.silenced_by
    )

-- fragment: imports_of_script
-- The keys of what a source file imports, if the last step to touch the file wrote it.
SELECT %(interpreter_key)s::text || substr(held.key, length(%(file_key)s::text) + 1) AS key
FROM (
    SELECT success_keys FROM hark.step_readings
    WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s AND success_keys && ARRAY[%(file_key)s::text]
    ORDER BY number DESC
    LIMIT 1
) AS latest, unnest(latest.success_keys) AS held (key)
WHERE strpos(held.key, %(file_key)s::text) = 1 AND held.key <> %(file_key)s::text

-- name: script_imports
{imports_of_script};

-- name: dead_ends_for_call
WITH wanted AS (SELECT %(keys)s::text[] AS keys)
{unsilenced_dead_ends};

-- name: dead_ends_for_script
WITH wanted AS (SELECT %(keys)s::text[] || ARRAY({imports_of_script}) AS keys)
{unsilenced_dead_ends};

-- name: recoveries_for_failure
-- A run that has met the failure itself is in every recovery's audience. Less those whose way out has become a dead end itself.
WITH wanted AS (SELECT %(keys)s::text[] AS keys)
{run_and_lessons} {lesson_stands}
    AND NOT EXISTS (
        SELECT 1 FROM unnest(l.silenced_by) AS way (key), unnest(r.scope_id || r.alias_ids) AS scope (id), LATERAL (
            SELECT * FROM hark.lessons
            WHERE key = way.key AND scope_id = scope.id AND workspace_id = r.workspace_id {current_lesson}
        ) AS l
        WHERE l.kind = 'dead_end' AND {lesson_applies}
    );

-- name: lock_probes
-- Of the runs that find a lesson due, the first to get here is let through.
SELECT {lesson_columns} FROM hark.lessons l
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND state = 'active'
ORDER BY key
FOR UPDATE;

-- name: claim_probes
UPDATE hark.lessons SET probe_run_id = %(run_id)s, probe_until = now() + %(hold)s::interval
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: probed_keys
SELECT (SELECT key FROM hark.lessons WHERE workspace_id = u.workspace_id AND id = u.memory_id) AS key FROM hark.uses u
WHERE u.workspace_id = %(workspace_id)s AND u.run_id = %(run_id)s AND u.effect = 'probed';

-- name: delete_votes
DELETE FROM hark.evidence WHERE {of_runs}
RETURNING run_id, key, supports AND NOT withdrawn AS counted, calls_lost, at;

-- name: withdraw_votes
UPDATE hark.evidence SET withdrawn = true WHERE {of_runs} AND NOT withdrawn
RETURNING run_id, key, supports AS counted, calls_lost, at;

-- name: insert_votes
INSERT INTO hark.evidence (workspace_id, run_id, scope_id, key, step, supports, claim, calls_lost, at, worked,
                           machine, end_user)
SELECT %(workspace_id)s, %(run_id)s, %(scope_id)s, v.value ->> 'key', (v.value ->> 'step')::bigint,
       v.value -> 'claim' IS NOT NULL, v.value -> 'claim', coalesce((v.value -> 'claim' ->> 'calls_lost')::bigint, 0),
       (v.value ->> 'at')::timestamptz, v.value -> 'worked', %(machine)s::text, %(user)s::text
FROM jsonb_array_elements(%(votes)s::jsonb) AS v (value);

-- name: known_dead_ends
SELECT l.key, l.silenced_by FROM unnest((SELECT %(keys)s::text[])) AS k (key), LATERAL (
    SELECT key, state, kind, silenced_by FROM hark.lessons
    WHERE key = k.key AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s {current_lesson}
) AS l
WHERE l.state <> 'candidate' AND l.kind = 'dead_end';

-- name: run_success_keys
SELECT number, success_keys FROM hark.step_readings
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s ORDER BY number;

-- name: open_candidates
-- A row to lock for each key with a claim, so that two runs finishing at once see each other's votes.
-- After an invalidation the key gets a new lesson, which counts only what is seen later.
INSERT INTO hark.lessons (workspace_id, id, scope_id, key, kind, state, claim, source_run_id, fingerprint_digest,
                          silenced_by, counts_after, last_seen_at, revisions, skill_digests)
SELECT %(workspace_id)s, gen_random_uuid(), %(scope_id)s, c.value ->> 'key', c.value -> 'claim' ->> 'kind',
       'candidate', c.value -> 'claim', %(run_id)s, c.value ->> 'digest', ARRAY[]::text[],
       coalesce(latest.invalidated_at, '0001-01-02 00:00:00+00'), now(), ARRAY[]::text[], ARRAY[]::text[]
FROM jsonb_array_elements(%(candidates)s::jsonb) AS c (value)
LEFT JOIN LATERAL (
    SELECT state, invalidated_at FROM hark.lessons
    WHERE key = c.value ->> 'key' AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s
    ORDER BY counts_after DESC LIMIT 1
) AS latest ON true
WHERE latest.state IS NULL OR latest.state = 'invalidated'
ORDER BY c.value ->> 'key'
ON CONFLICT DO NOTHING;

-- name: lock_lessons
-- In key order, so that finishing runs queue instead of deadlocking. A vote against changes only a
-- lesson that is believed, so the many others are left unlocked.
SELECT {lesson_columns}, l.state, l.counts_after FROM hark.lessons l
WHERE l.key = ANY(%(keys)s::text[]) AND l.scope_id = %(scope_id)s AND l.workspace_id = %(workspace_id)s
  AND l.state <> 'invalidated' AND (l.state IN ('active', 'held') OR l.key = ANY(%(changed_keys)s::text[]))
ORDER BY l.key
FOR UPDATE;

-- fragment: live_evidence
FROM hark.evidence e
WHERE e.key = l.key AND e.scope_id = l.scope_id AND e.workspace_id = l.workspace_id
  AND e.at > l.counts_after AND NOT e.withdrawn

-- name: recent_evidence
-- What a promoted lesson borrows is no newer than its promotion, so that runs here can refute it.
SELECT l.id AS lesson_id, e.run_id, e.step, e.at, e.claim::text AS claim, e.worked, e.machine, e.end_user
FROM hark.lessons l, (VALUES (true), (false)) AS side (supports), LATERAL (
    SELECT e.run_id, e.step, e.at, e.claim, e.worked, e.machine, e.end_user {live_evidence} AND e.supports = side.supports
    ORDER BY e.at DESC
    LIMIT 50
) AS e
WHERE l.workspace_id = %(workspace_id)s AND l.id = ANY(%(ids)s::uuid[])
UNION ALL
SELECT copy.id, e.run_id, e.step, least(e.at, copy.promoted_at), e.claim::text, e.worked, e.machine, e.end_user
FROM hark.lessons copy, LATERAL (
    SELECT * FROM hark.lessons WHERE workspace_id = copy.workspace_id AND id = copy.promoted_from LIMIT 1
) AS l, LATERAL (
    SELECT e.run_id, e.step, e.at, e.claim, e.worked, e.machine, e.end_user {live_evidence} AND e.supports
    ORDER BY e.at DESC
    LIMIT 50
) AS e
WHERE copy.workspace_id = %(workspace_id)s AND copy.id = ANY(%(ids)s::uuid[]) AND copy.promoted_at IS NOT NULL
ORDER BY at DESC, run_id;

-- fragment: tallied_evidence
-- A run in the backlog is added when it leaves it.
{live_evidence} AND e.supports
  AND (SELECT true FROM hark.backlog b WHERE b.workspace_id = e.workspace_id AND b.run_id = e.run_id) IS NULL

-- name: store_judgements
UPDATE hark.lessons AS l
SET state = s.value ->> 'state',
    claim = s.value -> 'claim',
    source_run_id = (s.value ->> 'source_run_id')::uuid,
    fingerprint_digest = s.value ->> 'fingerprint_digest',
    silenced_by = ARRAY(SELECT jsonb_array_elements_text(s.value -> 'silenced_by')),
    last_seen_at = (s.value ->> 'last_seen_at')::timestamptz,
    revisions = ARRAY(SELECT jsonb_array_elements_text(s.value -> 'revisions')),
    skill_digests = ARRAY(SELECT jsonb_array_elements_text(s.value -> 'skill_digests')),
    failed_probes = (s.value ->> 'failed_probes')::bigint,
    next_probe_at = (s.value ->> 'next_probe_at')::timestamptz,
    probe_run_id = (s.value ->> 'probe_run_id')::uuid,
    probe_until = (s.value ->> 'probe_until')::timestamptz,
    runs_to_probe = (s.value ->> 'runs_to_probe')::bigint,
    only_machines = CASE WHEN s.value ->> 'only_machines' IS NOT NULL
        THEN ARRAY(SELECT jsonb_array_elements_text(s.value -> 'only_machines')) END,
    only_users = CASE WHEN s.value ->> 'only_users' IS NOT NULL
        THEN ARRAY(SELECT jsonb_array_elements_text(s.value -> 'only_users')) END,
    private_to = s.value ->> 'private_to',
    held_reason = s.value ->> 'held_reason',
    mistake = s.value ->> 'mistake',
    successor_id = CASE WHEN NOT (s.value ->> 'is_supported')::boolean THEN successor_id END,
    supporting_runs = coalesce((s.value ->> 'supporting_runs')::bigint, (SELECT count(*) {tallied_evidence}) + coalesce((
        SELECT supporting_runs FROM hark.lessons WHERE workspace_id = l.workspace_id AND id = l.promoted_from
    ), 0)),
    calls_lost = coalesce((s.value ->> 'calls_lost')::bigint, (SELECT sum(e.calls_lost)::bigint {tallied_evidence}), 0)
FROM jsonb_array_elements(%(judged)s::jsonb) AS s (value)
WHERE l.workspace_id = %(workspace_id)s AND l.id = ANY(%(ids)s::uuid[]) AND l.id = (s.value ->> 'id')::uuid;

-- name: scope_approvals
SELECT advice_digest FROM hark.approvals WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s;

-- name: add_approval
INSERT INTO hark.approvals (workspace_id, scope_id, advice_digest)
VALUES (%(workspace_id)s, %(scope_id)s, %(advice_digest)s)
ON CONFLICT DO NOTHING;

-- fragment: lesson_id_now
-- The id that was asked for, or that of the lesson that it has merged into.
(SELECT coalesce(successor_id, id) FROM hark.lessons WHERE workspace_id = %(workspace_id)s AND id = %(id)s)
