-- fragment: nearest_on_shelf
-- The shelf is the only filter and the bare distance the only order: either engine's vector index is
-- passed over for anything more. Thresholds and joins come after.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE shelf_id = %(shelf_id)s
ORDER BY embedding <=> %(vector)s::vector
LIMIT %(candidates)s

-- fragment: threshold
coalesce((SELECT threshold FROM hark.embedding_spaces WHERE space = %(space)s), %(default_threshold)s::double precision)

-- fragment: scope_memory
{key_is_live} AS key_is_live,
now() AS now,
{threshold} AS threshold,
(SELECT holdout FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s) AS holdout,
(
    SELECT jsonb_agg(to_jsonb(l)) FROM (
        SELECT {lesson_columns} FROM hark.lessons l
        WHERE l.workspace_id = %(workspace_id)s AND l.scope_id = %(scope_id)s AND l.state = 'active'
        ORDER BY l.calls_lost DESC, l.id DESC
        LIMIT 32
    ) AS l
) AS lessons,
(
    SELECT jsonb_agg(to_jsonb(n)) FROM (
        SELECT id, text, author, created_at FROM hark.notes
        WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND invalidated_at IS NULL
        ORDER BY created_at DESC
        LIMIT 8
    ) AS n
) AS notes

-- name: recall
-- Everything that a brief needs, in one round trip.
WITH nearest AS MATERIALIZED ({nearest_on_shelf})
SELECT {scope_memory},
(SELECT indexed FROM hark.shelves WHERE id = %(shelf_id)s) AS indexed,
(
    SELECT jsonb_agg(to_jsonb(e)) FROM (
        SELECT e.id, e.run_id, e.outcome, e.content, e.created_at, n.copies, 1 - n.distance AS similarity
        FROM nearest n JOIN hark.experiences e ON e.workspace_id = %(workspace_id)s AND e.id = n.experience_id
        WHERE %(with_misses)s::boolean OR 1 - n.distance >= {threshold}
    ) AS e
) AS experiences;

-- name: recall_without_vector
SELECT {scope_memory}, false AS indexed, NULL::jsonb AS experiences;

-- name: nearest_twin
WITH nearest AS MATERIALIZED ({nearest_on_shelf})
SELECT n.group_id
FROM nearest n JOIN hark.experiences e ON e.workspace_id = %(workspace_id)s AND e.id = n.experience_id
WHERE n.distance <= %(within)s AND e.outcome = %(outcome)s
ORDER BY n.distance
LIMIT 1;
