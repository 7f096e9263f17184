-- Memories as people see them. `list_memories` alone gives their figures, to the API, the console and the CLI.

-- fragment: mistake
coalesce(l.mistake, l.fingerprint_digest)

-- fragment: subject
-- Ends a lateral join on `wanted`: whatever has that id, with its scope and its words.
SELECT 'lesson' AS kind, coalesce(successor_id, id) AS id, scope_id, claim -> 'failure' ->> 'fingerprint' AS words
FROM hark.lessons WHERE workspace_id = %(workspace_id)s AND id = wanted.id
UNION ALL
SELECT kind, coalesce(successor_id, id), scope_id, text
FROM hark.know_how WHERE workspace_id = %(workspace_id)s AND id = wanted.id
UNION ALL
SELECT 'note', id, scope_id, text FROM hark.notes WHERE workspace_id = %(workspace_id)s AND id = wanted.id
UNION ALL
SELECT 'experience', id, scope_id, content ->> 'task'
FROM hark.experiences WHERE workspace_id = %(workspace_id)s AND id = wanted.id
UNION ALL
SELECT 'run', id, scope_id, left(task, 300) FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = wanted.id

-- name: find_subject
SELECT found.kind, found.id, found.scope_id, s.skill, s.workflow, s.environment
FROM (SELECT %(id)s::uuid AS id) AS wanted, LATERAL ({subject}) AS found, hark.scopes s
WHERE s.workspace_id = %(workspace_id)s AND s.id = found.scope_id
ORDER BY found.kind = 'run';

-- fragment: lesson_memories
-- The lessons about one mistake. It cost the calls that failed that way. A memory that is wider than one
-- mistake, or that was only seen beside one, is counted from its lessons' evidence, less the calls
-- that another memory is charged with.
SELECT g.ids[1] AS id, 'lesson' AS kind, g.scope_id, g.ids, g.mistake, g.state, g.in_use, g.state = 'held' AS to_review,
       coalesce(made.calls, voted.calls, 0)::bigint AS calls, coalesce(nullif(made.runs, 0), voted.runs) AS runs,
       coalesce(made.at, voted.at, g.created_at) AS last_seen_at, g.created_at, g.words, g.held_words
FROM (
    SELECT l.scope_id, {mistake} AS mistake,
           array_agg(l.id ORDER BY coalesce(l.state_when_invalidated, l.state) IN ('active', 'held') DESC,
                     l.kind, l.calls_lost DESC, l.id) AS ids,
           array_agg(DISTINCT l.key) AS keys, bool_or(l.state = 'active') AS in_use,
           CASE WHEN bool_or(l.state = 'held') THEN 'held' WHEN bool_or(l.state = 'active') THEN 'active'
                WHEN bool_or(l.state = 'refuted') THEN 'refuted' ELSE max(l.state) END AS state,
           min(l.counts_after) AS counts_after, max(l.invalidated_at) AS invalidated_at, min(l.created_at) AS created_at,
           string_agg(CASE WHEN %(search)s::text IS NOT NULL THEN concat_ws(
               ' ', l.claim ->> 'pattern', l.claim -> 'failure' ->> 'fingerprint', l.wording
           ) END, ' ') AS words,
           string_agg(CASE WHEN %(search)s::text IS NOT NULL THEN l.claim ->> 'advice' END, ' ') AS held_words
    FROM chosen JOIN hark.lessons l ON l.workspace_id = %(workspace_id)s AND l.scope_id = chosen.id
    WHERE 'lesson' = ANY(%(kinds)s::text[]) AND l.successor_id IS NULL
    GROUP BY l.scope_id, {mistake}, l.state = 'invalidated'
) AS g, LATERAL (
    SELECT sum(m.calls) FILTER (WHERE {in_period}) AS calls, count(*) FILTER (WHERE {in_period}) AS runs,
           max(m.at) AS at, count(*) AS ever
    FROM hark.mistakes_made m
    WHERE m.mistake = g.mistake AND m.scope_id = g.scope_id AND m.workspace_id = %(workspace_id)s AND {counts_for_g}
) AS made, LATERAL (
    SELECT sum(calls) AS calls, count(*) AS runs, max(at) AS at FROM (
        SELECT max(CASE WHEN m.claim ->> 'about' IS NULL THEN coalesce((
            SELECT max(CASE WHEN (failed.scope_id, failed.mistake) IN (SELECT * FROM believed) THEN 0 ELSE failed.calls END)
            FROM hark.mistakes_made failed
            WHERE failed.workspace_id = m.workspace_id AND failed.run_id = m.run_id
              AND m.step BETWEEN failed.first_step AND failed.last_step
        ), greatest(m.calls_lost, 1)) ELSE 0 END) AS calls, max(m.at) AS at
        FROM hark.evidence m
        WHERE made.ever = 0 AND m.key = ANY(g.keys) AND m.scope_id = g.scope_id AND m.workspace_id = %(workspace_id)s
          AND m.supports AND {counts_for_g} AND {in_period}
        GROUP BY m.run_id
    ) AS by_run
) AS voted
WHERE CASE WHEN %(ids)s::uuid[] IS NULL THEN g.state <> 'candidate' OR %(state)s::text = 'candidate'
           ELSE g.ids && %(ids)s::uuid[] END

-- fragment: counts_for_g
NOT m.withdrawn AND m.at > g.counts_after AND (g.invalidated_at IS NULL OR m.at <= g.invalidated_at)

-- fragment: in_period
(%(since)s::timestamptz IS NULL OR m.at >= %(since)s::timestamptz)

-- fragment: other_memories
SELECT k.id, k.kind, k.scope_id, ARRAY[k.id], NULL::text,
       CASE WHEN k.held_reason IS NOT NULL AND k.state IN ('active', 'disputed') THEN 'held' ELSE k.state END,
       k.state IN ('active', 'disputed'),
       k.state IN ('held', 'disputed') OR (k.state = 'active' AND k.awaiting <> '{}' AND k.wording IS NULL),
       k.cost, k.supporting_runs, k.last_seen_at, k.created_at, k.text, k.full_text
FROM chosen JOIN hark.know_how k ON k.scope_id = chosen.id AND k.workspace_id = %(workspace_id)s
WHERE k.kind = ANY(%(kinds)s::text[]) AND k.successor_id IS NULL
UNION ALL
SELECT n.id, 'note', n.scope_id, ARRAY[n.id], NULL::text,
       CASE WHEN n.invalidated_at IS NULL THEN 'active' ELSE 'invalidated' END, n.invalidated_at IS NULL, false,
       0::bigint, 0::bigint, n.created_at, n.created_at, n.text, n.author
FROM chosen JOIN hark.notes n ON n.workspace_id = %(workspace_id)s AND n.scope_id = chosen.id
WHERE 'note' = ANY(%(kinds)s::text[])
UNION ALL
SELECT e.id, 'experience', e.scope_id, ARRAY[e.id], NULL::text,
       CASE WHEN e.invalidated_at IS NULL THEN 'active' ELSE 'invalidated' END, e.invalidated_at IS NULL, false,
       0::bigint, 1::bigint, e.created_at, e.created_at, concat_ws(' ', e.content ->> 'task', e.content ->> 'summary'), ''
FROM hark.experiences e
WHERE 'experience' = ANY(%(kinds)s::text[]) AND e.workspace_id = %(workspace_id)s AND e.scope_id IN (SELECT id FROM chosen)
  AND (%(ids)s::uuid[] IS NULL OR e.id = ANY(%(ids)s::uuid[]))

-- fragment: told_runs
-- The runs that the memory `m` reached, and after which step.
SELECT u.run_id, min(u.after_step) AS after_step FROM hark.uses u
WHERE u.memory_id = ANY(m.ids) AND u.workspace_id = %(workspace_id)s
  AND u.effect IN ('briefed', 'warned', 'withheld', 'suggested')
GROUP BY u.run_id

-- fragment: track_record
-- A run followed a recipe or a fact if it went on to use it, and a lesson if it finished without the mistake.
SELECT count(*) AS shown, count(*) FILTER (WHERE followed) AS followed,
       count(*) FILTER (WHERE followed AND succeeded) AS succeeded
FROM (
    SELECT CASE WHEN m.kind = 'lesson' THEN r.status <> 'running' AND NOT EXISTS (
               SELECT 1 FROM hark.mistakes_made
               WHERE workspace_id = r.workspace_id AND run_id = r.id AND mistake = m.mistake AND last_step > told.after_step
           ) AND NOT EXISTS (
               SELECT 1 FROM hark.lessons l JOIN hark.evidence e
                   ON e.workspace_id = l.workspace_id AND e.run_id = r.id AND e.key = l.key
               WHERE l.workspace_id = r.workspace_id AND l.id = ANY(m.ids) AND l.kind = 'dead_end' AND e.supports
                 AND e.step > told.after_step
           ) ELSE t.stance IN ('worked', 'confirmed', 'failed') AND t.step > told.after_step END AS followed,
           CASE WHEN m.kind = 'lesson' THEN r.status = 'succeeded' ELSE t.stance <> 'failed' END AS succeeded
    FROM ({told_runs}) AS told
    JOIN hark.runs r ON r.workspace_id = %(workspace_id)s AND r.id = told.run_id
    LEFT JOIN hark.testimony t ON t.workspace_id = r.workspace_id AND t.run_id = r.id AND t.know_how_id = m.id
) AS outcome

-- name: list_memories
-- The costliest first. Notes and experiences cost nothing, and follow, newest first.
WITH chosen AS (
    SELECT s.id, s.skill, s.workflow, s.environment FROM hark.scopes s
    WHERE s.workspace_id = %(workspace_id)s AND {scope_filter}
), believed AS (
    SELECT DISTINCT l.scope_id, l.mistake FROM chosen JOIN hark.lessons l ON l.scope_id = chosen.id
    WHERE l.workspace_id = %(workspace_id)s AND l.state IN ('active', 'held') AND l.mistake IS NOT NULL
), memory AS (
    {lesson_memories}
    UNION ALL
    {other_memories}
), page AS (
    SELECT * FROM (
        SELECT *, CASE WHEN kind IN ('note', 'experience')
            THEN floor(extract(epoch FROM created_at)::float8 * 1000)::bigint - 100000000000000
            ELSE least(calls, 999999999) * 1000000 + least(runs, 999999) END AS rank
        FROM memory
    ) AS m
    WHERE CASE WHEN %(ids)s::uuid[] IS NOT NULL THEN m.ids && %(ids)s::uuid[]
               WHEN %(state)s::text IS NULL THEN m.state <> 'candidate' AND (m.state <> 'withdrawn' OR m.kind = 'lesson')
               WHEN %(state)s::text = 'in_use' THEN m.in_use
               WHEN %(state)s::text = 'to_review' THEN m.to_review
               ELSE m.state = %(state)s::text END
      AND (%(since)s::timestamptz IS NULL OR m.last_seen_at >= %(since)s::timestamptz)
      AND (%(search)s::text IS NULL OR strpos(lower(concat_ws(
          ' ', m.words, CASE WHEN m.state <> 'held' OR %(reviewer)s::boolean THEN m.held_words END
      )), lower(%(search)s::text)) > 0 OR (length(%(search)s::text) > 5 AND EXISTS (
          SELECT 1 FROM unnest(m.ids) AS member (id) WHERE strpos(member.id::text, lower(%(search)s::text)) = 1
      )))
      AND (%(after_id)s::uuid IS NULL OR (m.rank, m.id) < (%(after)s::bigint, %(after_id)s::uuid))
    ORDER BY m.rank DESC, m.id DESC
    LIMIT %(limit)s
)
SELECT m.id, m.kind, m.scope_id, m.ids, m.mistake, m.state, m.in_use, m.to_review, m.calls, m.runs, m.last_seen_at,
       m.created_at, m.rank, chosen.skill, chosen.workflow, chosen.environment,
       record.shown, record.followed, record.succeeded,
       CASE m.kind
           WHEN 'lesson' THEN (
               SELECT json_agg(to_json(l) ORDER BY array_position(m.ids, l.id)) FROM hark.lessons l
               WHERE l.workspace_id = %(workspace_id)s AND l.id = ANY(m.ids[1:40])
           )
           WHEN 'note' THEN (
               SELECT json_agg(to_json(n)) FROM hark.notes n WHERE n.workspace_id = %(workspace_id)s AND n.id = m.id
           )
           WHEN 'experience' THEN (
               SELECT json_agg(to_json(e)) FROM (
                   SELECT id, run_id AS source_run_id, content ->> 'task' AS text, invalidated_at, invalidation_reason
                   FROM hark.experiences WHERE workspace_id = %(workspace_id)s AND id = m.id
               ) AS e
           )
           ELSE (
               SELECT json_agg(to_json(k)) FROM hark.know_how k WHERE k.workspace_id = %(workspace_id)s AND k.id = m.id
           )
       END AS parts
FROM page m JOIN chosen ON chosen.id = m.scope_id, LATERAL ({track_record}) AS record
ORDER BY m.rank DESC, m.id DESC;

-- fragment: notes_to_brief
SELECT id, text, author, created_at, pinned FROM hark.notes
WHERE workspace_id = %(workspace_id)s AND scope_id = scope.id AND invalidated_at IS NULL
ORDER BY pinned DESC, created_at DESC
LIMIT 100

-- name: notes_of_scope
SELECT n.* FROM (SELECT %(scope_id)s::uuid AS id) AS scope, LATERAL ({notes_to_brief}) AS n
ORDER BY n.pinned DESC, n.created_at DESC;

-- name: lesson_memory_evidence
-- One row for each run, also from the environment that it was promoted from.
WITH member AS (
    SELECT key, scope_id, {mistake} AS mistake, counts_after, invalidated_at,
           coalesce(state_when_invalidated, state) <> 'candidate' AS counted
    FROM hark.lessons l WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[])
), made AS (
    SELECT m.run_id, m.first_step AS step, m.at, m.withdrawn
    FROM (
        SELECT scope_id, mistake, min(counts_after) AS counts_after, max(invalidated_at) AS invalidated_at FROM member
        GROUP BY scope_id, mistake
    ) AS g JOIN hark.mistakes_made m ON m.mistake = g.mistake AND m.scope_id = g.scope_id
    WHERE m.workspace_id = %(workspace_id)s AND m.at > g.counts_after AND (g.invalidated_at IS NULL OR m.at <= g.invalidated_at)
), voted AS (
    SELECT m.run_id, min(m.step) AS step, max(m.at) AS at, bool_or(m.withdrawn) AS withdrawn, bool_or(m.supports) AS supports
    FROM member g JOIN hark.evidence m ON m.key = g.key AND m.scope_id = g.scope_id
    WHERE m.workspace_id = %(workspace_id)s AND m.at > g.counts_after AND (g.invalidated_at IS NULL OR m.at <= g.invalidated_at)
      AND (m.supports OR g.counted)
    GROUP BY m.run_id
), said AS (
    (SELECT *, true AS supports FROM made ORDER BY at DESC LIMIT 100)
    UNION ALL
    (SELECT * FROM voted WHERE supports AND NOT EXISTS (SELECT 1 FROM made) ORDER BY at DESC LIMIT 100)
    UNION ALL
    (SELECT * FROM voted WHERE NOT supports AND run_id NOT IN (SELECT run_id FROM made) ORDER BY at DESC LIMIT 50)
)
SELECT said.*, CASE WHEN said.supports THEN 'failed' ELSE 'worked' END AS stance, left(r.task, 300) AS task
FROM said JOIN hark.runs r ON r.workspace_id = %(workspace_id)s AND r.id = said.run_id
ORDER BY said.at DESC;

-- name: know_how_evidence
SELECT t.run_id, t.step, t.at, t.withdrawn, t.stance, t.stance NOT IN ('failed', 'replaced') AS supports,
       left(r.task, 300) AS task
FROM hark.testimony t JOIN hark.runs r ON r.workspace_id = t.workspace_id AND r.id = t.run_id
WHERE t.know_how_id = ANY(%(ids)s::uuid[]) AND t.workspace_id = %(workspace_id)s
ORDER BY t.stance = 'stated' DESC, t.at DESC
LIMIT 100;

-- name: uses_of_memory
SELECT u.run_id, u.effect, u.at, u.similarity, r.task, r.status
FROM (
    SELECT u.* FROM (
        SELECT unnest(%(ids)s::uuid[]) UNION
        SELECT id FROM hark.lessons WHERE successor_id = ANY(%(ids)s::uuid[]) AND workspace_id = %(workspace_id)s
    ) AS memory (id), LATERAL (
        SELECT run_id, effect, at, snapshot -> 'similarity' AS similarity FROM hark.uses
        WHERE memory_id = memory.id AND workspace_id = %(workspace_id)s
        ORDER BY at DESC
        LIMIT 100
    ) AS u
    ORDER BY u.at DESC
    LIMIT 100
) AS u, LATERAL (
    SELECT left(task, 300) AS task, status FROM hark.runs WHERE workspace_id = %(workspace_id)s AND id = u.run_id LIMIT 1
) AS r
ORDER BY u.at DESC;

-- name: promoted_copies
SELECT id FROM hark.lessons WHERE promoted_from = ANY(%(ids)s::uuid[]) AND workspace_id = %(workspace_id)s
UNION ALL
SELECT id FROM hark.know_how WHERE promoted_from = ANY(%(ids)s::uuid[]) AND workspace_id = %(workspace_id)s
UNION ALL
SELECT id FROM hark.notes WHERE promoted_from = ANY(%(ids)s::uuid[]) AND workspace_id = %(workspace_id)s;

-- name: standing_memory_ids
-- What a decision in this scope can take away.
SELECT id FROM hark.lessons
WHERE workspace_id = %(workspace_id)s AND (scope_id = %(scope_id)s OR promoted_from IS NOT NULL) AND state IN ('active', 'held')
UNION ALL
SELECT id FROM hark.know_how
WHERE workspace_id = %(workspace_id)s AND (scope_id = %(scope_id)s OR promoted_from IS NOT NULL)
  AND state IN ('active', 'disputed', 'held')
UNION ALL
SELECT id FROM hark.notes
WHERE workspace_id = %(workspace_id)s AND (scope_id = %(scope_id)s OR promoted_from IS NOT NULL) AND invalidated_at IS NULL;

-- name: record_mistakes
INSERT INTO hark.mistakes_made (workspace_id, run_id, scope_id, mistake, calls, first_step, last_step, at)
SELECT %(workspace_id)s::uuid, %(run_id)s::uuid, %(scope_id)s::uuid, value ->> 'mistake', (value ->> 'calls')::bigint,
       (value ->> 'first_step')::bigint, (value ->> 'last_step')::bigint, (value ->> 'at')::timestamptz
FROM jsonb_array_elements(%(made)s::jsonb) AS made (value)
ON CONFLICT (workspace_id, run_id, mistake) DO UPDATE
SET calls = excluded.calls, last_step = excluded.last_step, at = excluded.at;

-- name: forget_mistakes
DELETE FROM hark.mistakes_made WHERE {of_runs};

-- name: withdraw_mistakes
UPDATE hark.mistakes_made SET withdrawn = true WHERE {of_runs};
