-- Listings page by their sort key, so a page costs the same however deep it is.

-- fragment: scope_filter
(%(skill)s::text IS NULL OR s.skill = %(skill)s::text)
AND (%(workflow)s::text IS NULL OR s.workflow = %(workflow)s::text)
AND (%(environment)s::text IS NULL OR s.environment = %(environment)s::text)
AND {environment_is_open}

-- fragment: environment_is_open
(%(environments)s::text[] IS NULL OR s.environment = ANY(%(environments)s::text[]))

-- name: list_scopes
SELECT s.id, s.skill, s.workflow, s.environment, s.holdout,
       (SELECT count(*) FROM hark.runs r WHERE r.workspace_id = s.workspace_id AND r.scope_id = s.id) AS runs,
       (SELECT max(started_at) FROM hark.runs r WHERE r.workspace_id = s.workspace_id AND r.scope_id = s.id)
           AS last_run_at,
       (SELECT count(*) FROM hark.lessons l
        WHERE l.workspace_id = s.workspace_id AND l.scope_id = s.id AND l.state = 'active') AS active_lessons
FROM hark.scopes s
WHERE s.workspace_id = %(workspace_id)s AND {scope_filter} AND (%(after_id)s::uuid IS NULL OR s.id < %(after_id)s::uuid)
ORDER BY s.id DESC
LIMIT %(limit)s;

-- name: list_runs
SELECT r.id, r.kind, r.status, left(r.task, 300) AS task, r.step_count, r.failure_count, r.repeat_count, r.dollars,
       r.held_out, r.started_at, r.finished_at, r.erased_at, s.skill, s.workflow, s.environment
FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND {scope_filter}
  AND (%(status)s::text IS NULL OR r.status = %(status)s::text)
  AND (%(kind)s::text IS NULL OR r.kind = %(kind)s::text)
  AND (%(search)s::text IS NULL OR strpos(lower(r.task), lower(%(search)s::text)) > 0
       OR (length(%(search)s::text) > 5 AND strpos(r.id::text, lower(%(search)s::text)) = 1)
       OR (r.failure_count > 0 AND EXISTS (
           SELECT 1 FROM hark.step_readings g
           JOIN hark.step_contents c ON c.workspace_id = g.workspace_id AND c.run_id = g.run_id AND c.number = g.number
           WHERE g.workspace_id = r.workspace_id AND g.run_id = r.id AND g.failure IS NOT NULL AND strpos(lower(concat_ws(
               ' ', g.failure ->> 'fingerprint', c.content::jsonb ->> 'error_code', c.content::jsonb ->> 'output'
           )), lower(%(search)s::text)) > 0
       )))
  AND (%(after_id)s::uuid IS NULL OR (r.started_at, r.id) < (%(after)s::timestamptz, %(after_id)s::uuid))
ORDER BY r.started_at DESC, r.id DESC
LIMIT %(limit)s;

-- name: run_uses
SELECT memory_id, memory_kind, effect, source_run_id, snapshot, after_step, at FROM hark.uses
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s
ORDER BY at, memory_kind, memory_id;

-- fragment: lesson_view
SELECT l.id, l.key, l.kind, l.state, l.claim, l.source_run_id, l.supporting_runs, l.calls_lost, l.last_seen_at,
       l.next_probe_at, l.failed_probes, l.created_at, l.invalidated_at, l.invalidation_reason,
       l.scope_id, l.held_reason, l.only_machines, l.only_users, l.private_to,
       s.skill, s.workflow, s.environment
FROM hark.lessons l JOIN hark.scopes s ON s.workspace_id = l.workspace_id AND s.id = l.scope_id
WHERE l.workspace_id = %(workspace_id)s

-- name: list_lessons
-- A lesson that never had the evidence to advise is listed only when asked for by state.
{lesson_view} AND {scope_filter} AND l.successor_id IS NULL
  AND (l.state = %(state)s::text OR (%(state)s::text IS NULL AND l.state <> 'candidate'))
  AND (%(kind)s::text IS NULL OR l.kind = %(kind)s::text)
  AND (%(after_id)s::uuid IS NULL OR (l.calls_lost, l.id) < (%(after)s::bigint, %(after_id)s::uuid))
ORDER BY l.calls_lost DESC, l.id DESC
LIMIT %(limit)s;

-- name: get_lesson
{lesson_view} AND l.id = {lesson_id_now};

-- name: lesson_evidence
SELECT e.run_id, e.step, e.supports, e.withdrawn, e.at, left(r.task, 300) AS task
FROM hark.lessons l, (VALUES (true), (false)) AS side (supports), LATERAL (
    SELECT * FROM hark.evidence e
    WHERE e.key = l.key AND e.scope_id = l.scope_id AND e.workspace_id = l.workspace_id AND e.supports = side.supports
      AND e.at > l.counts_after AND (l.invalidated_at IS NULL OR e.at <= l.invalidated_at)
    ORDER BY e.at DESC
    LIMIT 50
) AS e, hark.runs r
WHERE l.workspace_id = %(workspace_id)s AND l.id = %(id)s AND r.workspace_id = e.workspace_id AND r.id = e.run_id
ORDER BY e.at DESC;

-- fragment: experience_view
SELECT e.id, e.run_id, e.outcome, e.content, e.space, e.created_at, e.invalidated_at, e.invalidation_reason,
       s.skill, s.workflow, s.environment
FROM hark.experiences e JOIN hark.scopes s ON s.workspace_id = e.workspace_id AND s.id = e.scope_id
WHERE e.workspace_id = %(workspace_id)s

-- name: list_experiences
{experience_view} AND {scope_filter}
  AND (%(invalidated)s::boolean IS NULL OR (e.invalidated_at IS NOT NULL) = %(invalidated)s::boolean)
  AND (%(after_id)s::uuid IS NULL OR (e.created_at, e.id) < (%(after)s::timestamptz, %(after_id)s::uuid))
ORDER BY e.created_at DESC, e.id DESC
LIMIT %(limit)s;

-- name: get_experience
{experience_view} AND e.id = %(id)s;

-- fragment: note_view
SELECT n.id, n.text, n.author, n.created_at, n.invalidated_at, n.invalidation_reason,
       s.skill, s.workflow, s.environment
FROM hark.notes n JOIN hark.scopes s ON s.workspace_id = n.workspace_id AND s.id = n.scope_id
WHERE n.workspace_id = %(workspace_id)s

-- name: list_notes
{note_view} AND {scope_filter}
  AND (%(invalidated)s::boolean IS NULL OR (n.invalidated_at IS NOT NULL) = %(invalidated)s::boolean)
  AND (%(after_id)s::uuid IS NULL OR (n.created_at, n.id) < (%(after)s::timestamptz, %(after_id)s::uuid))
ORDER BY n.created_at DESC, n.id DESC
LIMIT %(limit)s;

-- name: get_note
{note_view} AND n.id = %(id)s;

-- name: list_audit
-- The subject's words are read now and not kept, so an erasure takes them from here too.
SELECT wanted.entry_id AS id, wanted.action, wanted.id AS subject_id, wanted.key_id, wanted.reason, wanted.at,
       (SELECT name FROM hark.api_keys WHERE id = wanted.key_id) AS key_name,
       left(coalesce(found.words, (
           SELECT name FROM hark.api_keys WHERE id = wanted.id AND workspace_id = %(workspace_id)s
       )), 300) AS subject,
       s.skill, s.workflow, s.environment
FROM (
    SELECT id AS entry_id, subject_id AS id, action, key_id, reason, at FROM hark.audit WHERE workspace_id = %(workspace_id)s
) AS wanted
LEFT JOIN LATERAL (SELECT * FROM ({subject}) AS any_kind LIMIT 1) AS found ON true
LEFT JOIN hark.scopes s ON s.workspace_id = %(workspace_id)s AND s.id = found.scope_id
WHERE {environment_is_open}
  AND (%(after_id)s::uuid IS NULL OR (wanted.at, wanted.entry_id) < (%(after)s::timestamptz, %(after_id)s::uuid))
ORDER BY wanted.at DESC, wanted.entry_id DESC
LIMIT %(limit)s;
