-- name: store_experience
-- A run that has grown keeps its experience's id.
INSERT INTO hark.experiences (workspace_id, id, scope_id, run_id, outcome, content, created_at)
VALUES (%(workspace_id)s, %(id)s, %(scope_id)s, %(run_id)s, %(outcome)s, %(content)s, %(created_at)s)
ON CONFLICT (workspace_id, id) DO UPDATE SET outcome = excluded.outcome, content = excluded.content
RETURNING id, scope_id, outcome, space, group_id, invalidated_at;

-- fragment: user_of_experience
(SELECT end_user FROM hark.runs WHERE workspace_id = e.workspace_id AND id = e.run_id)

-- fragment: experience_places
SELECT id, scope_id, run_id, outcome, space, group_id, invalidated_at, {user_of_experience} AS "user"
FROM hark.experiences e

-- name: lock_experience
{experience_places} WHERE workspace_id = %(workspace_id)s AND id = %(id)s FOR UPDATE;

-- name: lock_experiences
{experience_places} WHERE {of_runs} ORDER BY id FOR UPDATE;

-- name: set_experience_vector
WITH partition AS (
    INSERT INTO hark.shelves (id, workspace_id, scope_id, space)
    SELECT %(partition_id)s::uuid, %(workspace_id)s::uuid, %(scope_id)s::uuid, %(space)s::text
    WHERE %(partition_id)s::uuid IS NOT NULL
    ON CONFLICT DO NOTHING
    RETURNING 1
)
UPDATE hark.experiences SET space = %(space)s::text, embedding = %(vector)s::vector, group_id = %(group_id)s
WHERE workspace_id = %(workspace_id)s::uuid AND id = %(id)s;

-- name: ensure_partition
INSERT INTO hark.shelves (id, workspace_id, scope_id, space)
VALUES (%(partition_id)s, %(workspace_id)s, %(scope_id)s, %(space)s)
ON CONFLICT DO NOTHING;

-- name: update_group
-- The newest live member stands for the group. Writes nothing when none is left.
INSERT INTO hark.recall_index AS i (shelf_id, group_id, experience_id, copies, embedding)
SELECT %(partition_id)s::uuid, group_id, id, greatest(%(gained)s::bigint, 0), embedding FROM hark.experiences
WHERE workspace_id = %(workspace_id)s AND group_id = %(group_id)s AND invalidated_at IS NULL
ORDER BY created_at DESC
LIMIT 1
ON CONFLICT (shelf_id, group_id) DO UPDATE
SET experience_id = excluded.experience_id, embedding = excluded.embedding, copies = i.copies + %(gained)s::bigint;

-- name: delete_group
DELETE FROM hark.recall_index WHERE shelf_id = %(partition_id)s AND group_id = %(group_id)s;

-- name: experiences_without_vector
SELECT e.workspace_id, e.scope_id, e.id, r.task
FROM hark.experiences e JOIN hark.runs r ON r.workspace_id = e.workspace_id AND r.id = e.run_id
WHERE e.space IS NULL AND e.invalidated_at IS NULL
ORDER BY e.created_at
LIMIT %(limit)s;

-- name: invalidate_experiences
UPDATE hark.experiences SET invalidated_at = now(), invalidation_reason = %(reason)s
WHERE {of_runs};

-- name: add_note
INSERT INTO hark.notes (workspace_id, id, scope_id, text, author)
VALUES (%(workspace_id)s, %(id)s, %(scope_id)s, %(text)s, %(author)s)
ON CONFLICT DO NOTHING;

-- name: live_memories
-- Which of a run's briefed memories still stand.
SELECT id FROM hark.experiences
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND invalidated_at IS NULL
UNION ALL
SELECT id FROM hark.lessons WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND state = 'active'
UNION ALL
SELECT id FROM hark.know_how
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND state IN ('active', 'disputed')
UNION ALL
SELECT id FROM hark.notes
WHERE workspace_id = %(workspace_id)s AND id = ANY(%(ids)s::uuid[]) AND invalidated_at IS NULL;
