-- A partition holds the vectors of one scope, user and embedding space. The schema's word for it is shelf.

-- fragment: nearest_in_partition (cockroach)
-- The partition is the only filter and the bare distance the only order: the vector index is passed over for
-- anything more. Thresholds and joins come after.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE shelf_id = %(partition_id)s
ORDER BY embedding <=> %(vector)s::vector
LIMIT %(candidates)s

-- fragment: nearest_in_partition (postgres)
-- An exact scan, which reads nothing of a partition that has outgrown it. The subqueries also hide the values
-- from the planner, which would otherwise plan every execution anew once partitions differ in size.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE shelf_id = (SELECT id FROM hark.shelves WHERE id = %(partition_id)s AND NOT indexed)
ORDER BY distance
LIMIT (SELECT %(candidates)s::bigint)

-- fragment: nearest_by_index (postgres)
-- IS TRUE matches the partition's own index and not the primary key, so no statistics can make a scan of the
-- partition look cheaper. The settings take effect before the search, and last for this transaction alone.
-- The index holds half-precision vectors, and the distance that is reported is the exact one.
-- An iterative scan (pgvector 0.8) keeps going when replaced rows fill the first batch.
SELECT group_id, experience_id, copies, embedding <=> %(vector)s::vector AS distance
FROM hark.recall_index
WHERE (shelf_id = %(partition_id)s) IS TRUE AND (
    SELECT concat(
        set_config('hnsw.ef_search', %(breadth)s::text, true),
        CASE WHEN current_setting('hnsw.iterative_scan', true) IS NOT NULL
            THEN set_config('hnsw.iterative_scan', 'relaxed_order', true) END
    ) <> ''
    FROM hark.shelves WHERE id = %(partition_id)s AND indexed
)
ORDER BY embedding::halfvec(256) <=> %(vector)s::vector::halfvec(256)
LIMIT %(candidates)s

-- fragment: partition_is_indexed
EXISTS (SELECT 1 FROM hark.shelves WHERE id = %(partition_id)s AND indexed) AS indexed

-- fragment: nearest_experiences
-- With a limit inside, each is looked up by its key however few rows the planner expects.
FROM nearest n, LATERAL (
    SELECT id, run_id, outcome, content, created_at FROM hark.experiences
    WHERE workspace_id = (SELECT %(workspace_id)s::uuid) AND id = n.experience_id
    LIMIT 1
) AS e

-- fragment: threshold
coalesce((SELECT threshold FROM hark.embedding_spaces WHERE space = %(space)s), %(default_threshold)s::double precision)

-- fragment: each_scope
-- The run's own, and its aliases. The subquery hides their number, so that one plan serves all.
unnest((SELECT %(scope_ids)s::uuid[])) AS scope (id)

-- fragment: know_how_applies
k.workspace_id = %(workspace_id)s AND k.state IN ('active', 'disputed')
AND (k.end_user IS NULL OR k.end_user = %(user)s::text)

-- fragment: scope_memory
{key_is_live} AS key_is_live,
now() AS now,
{threshold} AS threshold,
(
    SELECT json_object_agg(s.id, s.holdout) FROM {each_scope}, LATERAL (
        SELECT id, holdout FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND id = scope.id LIMIT 1
    ) AS s
) AS holdouts,
(
    SELECT json_agg(to_json(l) ORDER BY l.calls_lost DESC, l.id DESC)
    FROM {each_scope}, (
        SELECT %(scope_id)s::uuid AS scope_id, %(machine)s::text AS machine, %(user)s::text AS end_user
    ) AS r, LATERAL (
        SELECT {lesson_columns}, (
            SELECT count(DISTINCT run_id) FROM hark.uses
            WHERE l.runs_to_probe IS NOT NULL AND memory_id = l.id AND workspace_id = l.workspace_id
              AND at > l.last_seen_at AND effect IN ('briefed', 'warned', 'withheld')
        ) AS runs_held_back
        FROM hark.lessons l
        WHERE l.workspace_id = %(workspace_id)s AND l.scope_id = scope.id AND {lesson_applies}
          AND (l.private_to IS NULL OR l.private_to = r.end_user)
        ORDER BY l.pinned DESC, l.calls_lost DESC, l.id DESC
        LIMIT 32
    ) AS l
) AS lessons,
(
    SELECT json_agg(to_json(n) ORDER BY n.pinned DESC, n.created_at DESC) FROM {each_scope}, LATERAL ({notes_to_brief}) AS n
) AS notes,
(
    SELECT json_agg(to_json(k)) FROM {each_scope}, (VALUES ('recipe'), ('fact')) AS wanted (kind), LATERAL (
        SELECT {know_how_entry} FROM hark.know_how k
        WHERE k.scope_id = scope.id AND k.kind = wanted.kind AND {know_how_applies}
        ORDER BY k.pinned DESC, k.heat DESC
        LIMIT 24
    ) AS k
) AS know_how,
(
    SELECT json_agg(told.id) FROM hark.runs r, LATERAL (
        SELECT r.id UNION ALL
        SELECT memory_id FROM hark.uses
        WHERE workspace_id = r.workspace_id AND run_id = r.id AND effect IN ('briefed', 'suggested')
    ) AS told (id)
    WHERE r.conversation = (SELECT %(conversation)s::text) AND r.workspace_id = %(workspace_id)s AND r.id <> %(run_id)s
) AS told

-- fragment: similar_experiences
{partition_is_indexed},
(
    SELECT json_agg(to_json(e)) FROM (
        SELECT e.id, e.run_id, e.outcome, e.content, e.created_at, n.copies, 1 - n.distance AS similarity, (
            SELECT json_agg(to_json(k)) FROM (
                SELECT {know_how_entry} FROM hark.know_how k WHERE k.source_run_id = e.run_id AND {know_how_applies}
            ) AS k
        ) AS know_how
        {nearest_experiences}
        WHERE 1 - n.distance >= (SELECT CASE WHEN %(with_misses)s::boolean THEN -2 ELSE {threshold} END)
    ) AS e
) AS experiences

-- fragment: recollection
SELECT {scope_memory},
{similar_experiences},
(
    SELECT array_agg(id) FROM unnest((SELECT %(other_partitions)s::uuid[])) AS other (id)
    WHERE (SELECT true FROM hark.shelves WHERE id = other.id)
) AS other_partitions

-- name: recall
-- Everything that a brief needs, in one round trip.
WITH nearest AS MATERIALIZED ({nearest_in_partition})
{recollection};

-- name: recall_by_index (postgres)
WITH nearest AS MATERIALIZED ({nearest_by_index})
{recollection};

-- name: recall_without_vector
SELECT {scope_memory}, NULL::jsonb AS experiences, NULL::uuid[] AS other_partitions;

-- name: more_experiences
-- From an alias's partition, or a user's.
WITH nearest AS MATERIALIZED ({nearest_in_partition})
SELECT {similar_experiences};

-- name: more_experiences_by_index (postgres)
WITH nearest AS MATERIALIZED ({nearest_by_index})
SELECT {similar_experiences};

-- fragment: twin
SELECT {partition_is_indexed}, (
    SELECT n.group_id {nearest_experiences}
    WHERE n.distance <= %(within)s AND e.outcome = %(outcome)s
    ORDER BY n.distance
    LIMIT 1
) AS group_id

-- name: nearest_twin
WITH nearest AS MATERIALIZED ({nearest_in_partition})
{twin};

-- name: nearest_twin_by_index (postgres)
WITH nearest AS MATERIALIZED ({nearest_by_index})
{twin};
