-- name: run_testimony
SELECT know_how_id, stance, step, content, at FROM hark.testimony
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s;

-- name: know_how_touched
-- Also those that the run has answered before, which may have left the briefs because of it.
-- With a limit inside, each is looked up by its key however few rows the planner expects.
SELECT k.id, k.kind, k.full_text, k.relied_on
FROM (
    SELECT DISTINCT id FROM hark.know_how_subjects
    WHERE subject = ANY(%(subjects)s::text[]) AND scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s
    UNION
    SELECT know_how_id FROM hark.testimony
    WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s AND stance IN ('confirmed', 'failed', 'replaced')
    LIMIT 100
) AS s, LATERAL (
    SELECT id, kind, end_user, full_text, relied_on FROM hark.know_how
    WHERE workspace_id = %(workspace_id)s AND id = s.id
    LIMIT 1
) AS k
WHERE k.end_user IS NULL OR k.end_user = %(user)s::text;

-- name: facts_to_merge_with
SELECT id, full_text FROM hark.know_how
WHERE scope_id = %(scope_id)s AND workspace_id = %(workspace_id)s AND kind = 'fact' AND state <> 'withdrawn'
  AND end_user IS NOT DISTINCT FROM %(user)s::text
ORDER BY subjects && %(subjects)s::text[] DESC, heat DESC
LIMIT 200;

-- fragment: know_how_exists
(SELECT true FROM hark.know_how WHERE workspace_id = %(workspace_id)s AND id = (value ->> 'id')::uuid) IS NOT NULL

-- name: open_know_how
-- ON CONFLICT alone would wait for whoever is judging the row.
INSERT INTO hark.know_how (workspace_id, id, scope_id, kind, end_user)
SELECT %(workspace_id)s::uuid, (value ->> 'id')::uuid, %(scope_id)s::uuid, value ->> 'kind', %(user)s::text
FROM jsonb_array_elements(%(opened)s::jsonb) AS opened (value)
WHERE NOT {know_how_exists}
ORDER BY 2
ON CONFLICT DO NOTHING;

-- name: lock_know_how
SELECT *, (SELECT facts_need_approval FROM hark.workspaces WHERE id = %(workspace_id)s) AS facts_need_approval
FROM hark.know_how
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[])
ORDER BY id
FOR UPDATE;

-- name: get_know_how
SELECT * FROM hark.know_how WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: delete_testimony
DELETE FROM hark.testimony WHERE {of_runs}
RETURNING run_id, know_how_id, stance, NOT withdrawn AS counted;

-- name: withdraw_testimony
UPDATE hark.testimony SET withdrawn = %(withdrawn)s
WHERE {of_runs} AND withdrawn <> %(withdrawn)s
RETURNING run_id, know_how_id, stance, true AS counted;

-- name: insert_testimony
-- Only about what exists.
INSERT INTO hark.testimony (workspace_id, run_id, know_how_id, stance, step, content, machine, at)
SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, (value ->> 'id')::uuid, value ->> 'stance', (value ->> 'step')::bigint,
       value -> 'content', %(machine)s::text, (value ->> 'at')::timestamptz
FROM jsonb_array_elements(%(testimony)s::jsonb) AS said (value)
WHERE {know_how_exists}
RETURNING know_how_id, stance;

-- name: recent_testimony
-- A fact's statements count however many runs have confirmed it since.
SELECT k.id AS know_how_id, t.run_id, t.machine, t.at, t.stance, t.content
FROM unnest(%(ids)s::uuid[]) AS k (id), LATERAL (
    (
        SELECT run_id, machine, at, stance, content FROM hark.testimony
        WHERE know_how_id = k.id AND workspace_id = %(workspace_id)s AND NOT withdrawn AND stance <> 'stated'
        ORDER BY at DESC
        LIMIT %(window)s
    ) UNION ALL (
        SELECT run_id, machine, at, stance, content FROM hark.testimony
        WHERE know_how_id = k.id AND workspace_id = %(workspace_id)s AND NOT withdrawn AND stance = 'stated'
        ORDER BY at DESC
        LIMIT %(window)s
    )
) AS t
ORDER BY t.at DESC, t.run_id;

-- name: store_standings
UPDATE hark.know_how k
SET state = value ->> 'state', text = value ->> 'text', full_text = value ->> 'full_text',
    source_run_id = (value ->> 'source_run_id')::uuid, author = value ->> 'author', place = (value ->> 'place')::bigint,
    held_reason = value ->> 'held_reason', backed = (value ->> 'backed')::boolean, cost = (value ->> 'cost')::bigint,
    awaiting = ARRAY(SELECT jsonb_array_elements_text(value -> 'awaiting')),
    subjects = ARRAY(SELECT jsonb_array_elements_text(value -> 'subjects')),
    relied_on = ARRAY(SELECT jsonb_array_elements_text(value -> 'relied_on')),
    supporting_runs = (value ->> 'supporting_runs')::bigint, last_seen_at = (value ->> 'last_seen_at')::timestamptz,
    heat = (value ->> 'heat')::double precision, inherited_heat = (value ->> 'inherited_heat')::double precision
FROM jsonb_array_elements(%(standings)s::jsonb) AS standing (value)
WHERE k.workspace_id = %(workspace_id)s AND k.id = ANY(%(ids)s::uuid[]) AND k.id = (value ->> 'id')::uuid;

-- name: forget_subjects
DELETE FROM hark.know_how_subjects WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]);

-- name: index_subjects
INSERT INTO hark.know_how_subjects (workspace_id, id, subject, scope_id)
SELECT workspace_id, id, unnest(subjects), scope_id FROM hark.know_how
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND state IN ('active', 'disputed')
ON CONFLICT DO NOTHING;

-- name: hand_on_decisions
-- When the rules give a recipe's steps to another, what people decided goes with them.
UPDATE hark.know_how k
SET approved = k.approved || former.approved, wording = coalesce(k.wording, former.wording),
    reviewed_at = coalesce(k.reviewed_at, former.reviewed_at), pinned = k.pinned OR former.pinned,
    invalidated_at = coalesce(k.invalidated_at, former.invalidated_at),
    invalidation_reason = coalesce(k.invalidation_reason, former.invalidation_reason)
FROM hark.know_how former
WHERE k.workspace_id = %(workspace_id)s AND k.id = %(id)s AND former.workspace_id = k.workspace_id
  AND former.id = %(former_id)s AND former.successor_id IS DISTINCT FROM k.id;

-- name: name_know_how_successor
UPDATE hark.know_how SET successor_id = %(id)s WHERE workspace_id = %(workspace_id)s AND id = %(former_id)s;

-- name: run_is_invalidated
SELECT 1 FROM hark.experiences
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s AND invalidated_at IS NOT NULL;

-- name: key_name
SELECT name FROM hark.api_keys WHERE id = %(key_id)s;

-- name: reminders_given
SELECT snapshot ->> 'text' AS text FROM hark.uses
WHERE workspace_id = %(workspace_id)s AND run_id = %(run_id)s AND effect = 'suggested' AND after_step = %(number)s
  AND memory_kind IN ('recipe', 'fact') AND snapshot IS NOT NULL
ORDER BY memory_id;

-- name: record_reminders
INSERT INTO hark.uses (workspace_id, run_id, memory_id, effect, memory_kind, source_run_id, snapshot, after_step)
SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, (value ->> 'memory_id')::uuid, value ->> 'effect',
       value ->> 'memory_kind', (value ->> 'source_run_id')::uuid, value -> 'snapshot', %(number)s::bigint
FROM jsonb_array_elements(%(uses)s::jsonb) AS u (value)
ON CONFLICT DO NOTHING;

-- fragment: know_how_entry
k.id, k.kind, k.text, k.source_run_id, k.place, k.backed, k.cost, k.heat, k.pinned, k.subjects, k.supporting_runs

-- fragment: reminders
-- Needs a CTE `run`. What its call touches, and neither it nor its conversation has been told.
-- IS TRUE keeps the planner from walking through all the uses of one memory.
SELECT json_agg(to_json(found)) FROM (
    SELECT {know_how_entry}
    FROM (
        SELECT id, count(*) AS shared FROM hark.know_how_subjects
        WHERE subject = ANY(%(subjects)s::text[]) AND workspace_id = run.workspace_id
          AND scope_id = ANY(array_append(run.alias_ids, run.scope_id))
        GROUP BY id
    ) AS s, LATERAL (
        SELECT * FROM hark.know_how WHERE workspace_id = run.workspace_id AND id = s.id LIMIT 1
    ) AS k
    WHERE k.kind = ANY(%(kinds)s::text[]) AND (k.end_user IS NULL OR k.end_user = run.end_user)
      AND k.source_run_id <> run.id AND NOT EXISTS (
        SELECT 1 FROM (
            SELECT run.id UNION ALL
            SELECT id FROM hark.runs WHERE conversation = run.conversation AND workspace_id = run.workspace_id
        ) AS told (id)
        WHERE told.id = k.source_run_id OR EXISTS (
            SELECT 1 FROM hark.uses u
            WHERE u.workspace_id = run.workspace_id AND u.run_id = told.id AND (u.memory_id = k.id) IS TRUE
              AND (u.effect <> 'held_out' OR u.run_id = run.id)
        )
    )
    ORDER BY s.shared DESC, k.heat DESC
    LIMIT 2
) AS found

-- name: runs_to_distill
SELECT r.id FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND r.kind <> 'hosted' AND r.status <> 'running' AND r.erased_at IS NULL
  AND r.distilled_at IS NULL AND r.step_count > 1
  AND (%(skill)s::text IS NULL OR s.skill = %(skill)s::text)
  AND (%(workflow)s::text IS NULL OR s.workflow = %(workflow)s::text)
  AND (%(environment)s::text IS NULL OR s.environment = %(environment)s::text)
  AND NOT EXISTS (
      SELECT 1 FROM hark.testimony t WHERE t.workspace_id = r.workspace_id AND t.run_id = r.id AND t.stance = 'stated'
  ) AND NOT EXISTS (
      SELECT 1 FROM hark.experiences e
      WHERE e.workspace_id = r.workspace_id AND e.run_id = r.id AND e.invalidated_at IS NOT NULL
  )
ORDER BY r.started_at DESC
LIMIT 200;

-- name: mark_distilled
UPDATE hark.runs SET distilled_at = now() WHERE workspace_id = %(workspace_id)s AND id = %(run_id)s;

-- name: know_how_savings
-- A run followed a recipe or a fact if it was told it, and then used it with success. It saved what finding
-- the costliest of them once took, less the calls that it still spent searching.
WITH followed AS (
    SELECT t.run_id, k.id, k.kind, k.cost
    FROM hark.know_how k
    JOIN hark.testimony t ON t.know_how_id = k.id AND t.workspace_id = k.workspace_id
    WHERE k.scope_id = %(scope_id)s AND k.workspace_id = %(workspace_id)s AND t.stance IN ('worked', 'confirmed')
      AND NOT t.withdrawn AND EXISTS (
        SELECT 1 FROM hark.uses u
        WHERE u.workspace_id = t.workspace_id AND u.run_id = t.run_id AND u.memory_id = k.id
          AND u.effect IN ('briefed', 'suggested') AND u.after_step < t.step
    )
), by_run AS (
    SELECT f.run_id, greatest(0, max(f.cost) - coalesce(max(r.searching_steps), 0)) AS saved
    FROM followed f JOIN hark.runs r ON r.workspace_id = %(workspace_id)s AND r.id = f.run_id
    GROUP BY f.run_id
)
SELECT (SELECT count(DISTINCT id) FROM followed WHERE kind = 'recipe') AS recipes,
       (SELECT count(DISTINCT id) FROM followed WHERE kind = 'fact') AS facts,
       count(*) AS runs, coalesce(sum(saved), 0)::bigint AS calls_saved
FROM by_run;
