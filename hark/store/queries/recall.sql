-- fragment: nearest_on_shelf (cockroach)
-- The shelf is the only filter and the bare distance the only order: the vector index is passed over for
-- anything more. Thresholds and joins come after.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE shelf_id = %(shelf_id)s
ORDER BY embedding <=> %(vector)s::vector
LIMIT %(candidates)s

-- fragment: nearest_on_shelf (postgres)
-- An exact scan, which reads nothing of a shelf that has outgrown it. The subqueries also hide the values
-- from the planner, which would otherwise plan every execution anew once shelves differ in size.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE shelf_id = (SELECT id FROM hark.shelves WHERE id = %(shelf_id)s AND NOT indexed)
ORDER BY distance
LIMIT (SELECT %(candidates)s::bigint)

-- fragment: nearest_by_index (postgres)
-- IS TRUE matches the shelf's own index and not the primary key, so no statistics can make a scan of the
-- shelf look cheaper. The settings take effect before the search, and last for this transaction alone.
-- The index holds half-precision vectors, and the distance that is reported is the exact one.
-- An iterative scan (pgvector 0.8) keeps going when replaced rows fill the first batch.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE (shelf_id = %(shelf_id)s) IS TRUE AND (
    SELECT concat(
        set_config('hnsw.ef_search', %(breadth)s::text, true),
        CASE WHEN current_setting('hnsw.iterative_scan', true) IS NOT NULL
            THEN set_config('hnsw.iterative_scan', 'relaxed_order', true) END
    ) <> ''
    FROM hark.shelves WHERE id = %(shelf_id)s AND indexed
)
ORDER BY embedding::halfvec(256) <=> %(vector)s::vector::halfvec(256)
LIMIT %(candidates)s

-- fragment: shelf_is_indexed
EXISTS (SELECT 1 FROM hark.shelves WHERE id = %(shelf_id)s AND indexed) AS indexed

-- fragment: nearest_experiences
-- With a limit inside, each is looked up by its key however few rows the planner expects.
FROM nearest n, LATERAL (
    SELECT id, run_id, outcome, content, created_at FROM hark.experiences
    WHERE workspace_id = (SELECT %(workspace_id)s::uuid) AND id = n.experience_id
    LIMIT 1
) AS e

-- fragment: threshold
coalesce((SELECT threshold FROM hark.embedding_spaces WHERE space = %(space)s), %(default_threshold)s::double precision)

-- fragment: scope_memory
{key_is_live} AS key_is_live,
now() AS now,
{threshold} AS threshold,
(SELECT holdout FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s) AS holdout,
(
    SELECT json_agg(to_json(l)) FROM (
        SELECT {lesson_columns} FROM hark.lessons l
        WHERE l.workspace_id = %(workspace_id)s AND l.scope_id = %(scope_id)s AND l.state = 'active'
        ORDER BY l.calls_lost DESC, l.id DESC
        LIMIT 32
    ) AS l
) AS lessons,
(
    SELECT json_agg(to_json(n)) FROM (
        SELECT id, text, author, created_at FROM hark.notes
        WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND invalidated_at IS NULL
        ORDER BY created_at DESC
        LIMIT 8
    ) AS n
) AS notes

-- fragment: recollection
SELECT {scope_memory},
{shelf_is_indexed},
(
    SELECT json_agg(to_json(e)) FROM (
        SELECT e.id, e.run_id, e.outcome, e.content, e.created_at, n.copies, 1 - n.distance AS similarity
        {nearest_experiences}
        WHERE 1 - n.distance >= (SELECT CASE WHEN %(with_misses)s::boolean THEN -2 ELSE {threshold} END)
    ) AS e
) AS experiences

-- name: recall
-- Everything that a brief needs, in one round trip.
WITH nearest AS MATERIALIZED ({nearest_on_shelf})
{recollection};

-- name: recall_by_index (postgres)
WITH nearest AS MATERIALIZED ({nearest_by_index})
{recollection};

-- name: recall_without_vector
SELECT {scope_memory}, NULL::jsonb AS experiences;

-- fragment: twin
SELECT {shelf_is_indexed}, (
    SELECT n.group_id {nearest_experiences}
    WHERE n.distance <= %(within)s AND e.outcome = %(outcome)s
    ORDER BY n.distance
    LIMIT 1
) AS group_id

-- name: nearest_twin
WITH nearest AS MATERIALIZED ({nearest_on_shelf})
{twin};

-- name: nearest_twin_by_index (postgres)
WITH nearest AS MATERIALIZED ({nearest_by_index})
{twin};
