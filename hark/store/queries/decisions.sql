-- What people decide about a memory.

-- name: lock_lessons_by_id
SELECT * FROM hark.lessons WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) ORDER BY key FOR UPDATE;

-- name: invalidate_lessons
-- All at one moment, by which a restore finds what went together.
UPDATE hark.lessons
SET state = 'invalidated', state_when_invalidated = state, invalidation_reason = %(reason)s,
    invalidated_at = (
        SELECT greatest(clock_timestamp(), max(last_seen_at)) FROM hark.lessons
        WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[])
    ),
    next_probe_at = NULL, probe_run_id = NULL, probe_until = NULL,
    only_machines = NULL, only_users = NULL, private_to = NULL
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND state <> 'invalidated';

-- name: merge_later_lessons
-- Those that later runs opened under its key give way to the lesson that is restored, and their ids lead to it.
UPDATE hark.lessons
SET state = 'withdrawn', successor_id = %(id)s, key = key || ' ' || id::text, invalidated_at = NULL,
    invalidation_reason = NULL, state_when_invalidated = NULL, next_probe_at = NULL, probe_run_id = NULL, probe_until = NULL
WHERE key = %(key)s AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s AND counts_after > %(counts_after)s;

-- name: restore_lesson
UPDATE hark.lessons
SET state = coalesce(state_when_invalidated, 'active'), state_when_invalidated = NULL, invalidated_at = NULL,
    invalidation_reason = NULL
WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: count_evidence_again
-- Relearning carries an invalidation over to new keys as their `counts_after`.
UPDATE hark.lessons AS l SET counts_after = %(counts_after)s
WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND state <> 'invalidated' AND successor_id IS NULL
  AND counts_after = %(invalidated_at)s AND NOT EXISTS (
      SELECT 1 FROM hark.lessons
      WHERE key = l.key AND scope_id = l.scope_id AND workspace_id = l.workspace_id AND id <> l.id
  )
RETURNING id, key;

-- name: follow_restored_evidence
UPDATE hark.lessons SET successor_id = %(successor_id)s
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND supporting_runs = 0;

-- name: restore_experience
UPDATE hark.experiences SET invalidated_at = NULL, invalidation_reason = NULL, space = NULL, embedding = NULL, group_id = NULL
WHERE workspace_id = %(workspace_id)s AND id = %(id)s AND invalidated_at IS NOT NULL;

-- name: invalidate_know_how
UPDATE hark.know_how SET invalidated_at = now(), invalidation_reason = %(reason)s
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND invalidated_at IS NULL;

-- name: restore_know_how
-- Also its predecessors, which relearning could hand the invalidation on from.
UPDATE hark.know_how SET invalidated_at = NULL, invalidation_reason = NULL
WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s
  AND (id = ANY(%(ids)s::uuid[]) OR successor_id = ANY(%(ids)s::uuid[]));

-- name: invalidate_notes
UPDATE hark.notes SET invalidated_at = now(), invalidation_reason = %(reason)s
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND invalidated_at IS NULL;

-- name: restore_notes
UPDATE hark.notes SET invalidated_at = NULL, invalidation_reason = NULL
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND erased_at IS NULL;

-- name: approve_know_how
UPDATE hark.know_how
SET approved = approved || awaiting, reviewed_at = clock_timestamp(), wording = coalesce(%(wording)s::text, wording)
WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: reword_lessons
UPDATE hark.lessons SET wording = %(wording)s WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: drop_wordings
UPDATE hark.know_how SET wording = NULL WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: pin_lessons
UPDATE hark.lessons SET pinned = %(pinned)s WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: pin_know_how
UPDATE hark.know_how SET pinned = %(pinned)s WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: pin_notes
UPDATE hark.notes SET pinned = %(pinned)s WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: hand_on_lesson_decisions
UPDATE hark.lessons AS heir SET pinned = heir.pinned OR l.pinned, wording = coalesce(heir.wording, l.wording)
FROM hark.lessons l
WHERE l.workspace_id = %(workspace_id)s AND l.id = %(id)s AND (l.pinned OR l.wording IS NOT NULL)
  AND heir.workspace_id = l.workspace_id AND heir.id = l.successor_id;

-- name: promote_lesson
UPDATE hark.lessons
SET promoted_from = %(origin_id)s, promoted_at = clock_timestamp(), wording = coalesce(wording, %(wording)s::text),
    pinned = pinned OR %(pinned)s
WHERE key = %(key)s AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s AND state <> 'invalidated'
RETURNING id;

-- name: promote_know_how
UPDATE hark.know_how
SET promoted_from = %(origin_id)s, promoted_at = clock_timestamp(), approved = approved || %(approved)s::text[],
    wording = coalesce(wording, %(wording)s::text), pinned = pinned OR %(pinned)s, reviewed_at = clock_timestamp()
WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: promote_note
INSERT INTO hark.notes (workspace_id, id, scope_id, text, author, pinned, promoted_from)
SELECT workspace_id, %(id)s, %(scope_id)s, text, author, pinned, id FROM hark.notes
WHERE workspace_id = %(workspace_id)s AND id = %(origin_id)s
ON CONFLICT DO NOTHING;

-- name: lessons_promoted_from
-- The copies, in other scopes, of this scope's lessons.
SELECT l.scope_id, array_agg(l.key) AS keys
FROM hark.lessons l JOIN hark.lessons origin ON origin.workspace_id = l.workspace_id AND origin.id = l.promoted_from
WHERE l.promoted_from IS NOT NULL AND l.workspace_id = %(workspace_id)s AND origin.scope_id = %(scope_id)s
GROUP BY l.scope_id
ORDER BY l.scope_id;

-- name: know_how_promoted_from
SELECT k.id
FROM hark.know_how k JOIN hark.know_how origin ON origin.workspace_id = k.workspace_id AND origin.id = k.promoted_from
WHERE k.promoted_from IS NOT NULL AND k.workspace_id = %(workspace_id)s AND origin.scope_id = %(scope_id)s;

-- name: require_fact_approval
UPDATE hark.workspaces SET facts_need_approval = %(required)s WHERE id = %(workspace_id)s;

-- name: facts_to_judge_again
SELECT id FROM hark.know_how
WHERE workspace_id = %(workspace_id)s AND kind = 'fact' AND wording IS NULL AND awaiting <> '{}'
  AND CASE WHEN %(required)s::boolean THEN state IN ('active', 'disputed') ELSE state = 'held' END;

-- name: erase_wordings
-- A person's words for a memory go with the last run that it stood on.
WITH lessons AS (
    UPDATE hark.lessons SET wording = NULL
    WHERE workspace_id = %(workspace_id)s AND source_run_id = ANY(%(run_ids)s::uuid[]) AND wording IS NOT NULL
    RETURNING 1
)
UPDATE hark.know_how AS k SET wording = NULL
WHERE k.workspace_id = %(workspace_id)s AND k.source_run_id IS NULL AND k.wording IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM hark.testimony
    WHERE know_how_id IN (k.id, k.promoted_from) AND workspace_id = k.workspace_id AND stance IN ('worked', 'stated')
);

-- name: erase_notes
UPDATE hark.notes
SET text = '', author = '', pinned = false, erased_at = coalesce(erased_at, now()),
    invalidated_at = coalesce(invalidated_at, now()), invalidation_reason = coalesce(invalidation_reason, 'Erased')
WHERE workspace_id = %(workspace_id)s AND (id = %(id)s OR promoted_from = %(id)s)
RETURNING id;

-- name: erase_uses_of
UPDATE hark.uses SET snapshot = NULL WHERE memory_id = ANY(%(ids)s::uuid[]) AND workspace_id = %(workspace_id)s
RETURNING run_id;

-- name: request_erasure
INSERT INTO hark.erasures_due (workspace_id, id, kind, key_id, reason)
VALUES (%(workspace_id)s, %(id)s, %(kind)s, %(key_id)s, %(reason)s)
ON CONFLICT DO NOTHING;

-- name: erasures_due
SELECT workspace_id, id, kind, key_id, reason FROM hark.erasures_due LIMIT 200;

-- name: erasure_done
DELETE FROM hark.erasures_due WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: drawn_runs
-- The finished runs for which a draw of its own decided whether they got this memory.
SELECT DISTINCT r.id, r.started_at, u.effect = 'held_out' AS held_out, r.failure_count AS failures, r.step_count AS calls,
       CASE r.status WHEN 'succeeded' THEN 1 WHEN 'failed' THEN 0 END AS success
FROM hark.uses u JOIN hark.runs r ON r.workspace_id = u.workspace_id AND r.id = u.run_id
WHERE u.memory_id = ANY(%(ids)s::uuid[]) AND u.workspace_id = %(workspace_id)s AND u.snapshot ->> 'drawn' = 'true'
  AND r.status NOT IN ('running', 'cancelled')
ORDER BY r.started_at DESC
LIMIT 2000;

-- name: memories_drawn_lately
-- Only a memory that runs have gone without of late can have a new verdict.
SELECT s.workspace_id, array_agg(DISTINCT u.memory_id) AS ids
FROM hark.scopes s
JOIN hark.runs r ON r.workspace_id = s.workspace_id AND r.scope_id = s.id AND r.started_at > now() - INTERVAL '1 day'
JOIN hark.uses u ON u.workspace_id = r.workspace_id AND u.run_id = r.id
WHERE s.holdout > 0 AND u.effect = 'held_out' AND u.snapshot ->> 'drawn' = 'true'
GROUP BY s.workspace_id;

-- name: was_restored
SELECT 1 FROM hark.audit
WHERE workspace_id = %(workspace_id)s AND subject_id = ANY(%(ids)s::uuid[]) AND action = %(action)s
LIMIT 1;

-- name: erasure_is_due
SELECT 1 FROM hark.erasures_due WHERE workspace_id = %(workspace_id)s AND id = %(id)s;
