-- name: store_experience
-- A run that has grown keeps its experience's id.
INSERT INTO hark.experiences (workspace_id, id, scope_id, run_id, outcome, content, created_at)
VALUES (%(workspace_id)s, %(id)s, %(scope_id)s, %(run_id)s, %(outcome)s, %(content)s, %(created_at)s)
ON CONFLICT (workspace_id, id) DO UPDATE SET outcome = excluded.outcome, content = excluded.content
RETURNING invalidated_at;

-- fragment: user_of_experience
(SELECT end_user FROM hark.runs WHERE workspace_id = e.workspace_id AND id = e.run_id)

-- name: lock_experience
SELECT id, scope_id, run_id, outcome, content, space, group_id, invalidated_at, {user_of_experience} AS "user"
FROM hark.experiences e
WHERE workspace_id = %(workspace_id)s AND id = %(id)s
FOR UPDATE;

-- name: set_experience_vector
UPDATE hark.experiences SET space = %(space)s, embedding = %(vector)s::vector, group_id = %(group_id)s
WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: ensure_partition
INSERT INTO hark.shelves (id, workspace_id, scope_id, space)
VALUES (%(partition_id)s, %(workspace_id)s, %(scope_id)s, %(space)s)
ON CONFLICT DO NOTHING;

-- name: open_group
-- Locks the group's row, so that two members arriving at once are both counted.
INSERT INTO hark.recall_index AS i (shelf_id, group_id, experience_id, copies, embedding)
VALUES (%(partition_id)s, %(group_id)s, %(id)s, 1, %(vector)s::vector)
ON CONFLICT (shelf_id, group_id) DO UPDATE SET copies = i.copies + 1
RETURNING copies;

-- name: lock_group
SELECT 1 FROM hark.recall_index WHERE shelf_id = %(partition_id)s AND group_id = %(group_id)s FOR UPDATE;

-- fragment: live_group_members
FROM hark.experiences
WHERE workspace_id = %(workspace_id)s AND group_id = %(group_id)s AND invalidated_at IS NULL

-- name: refresh_group
-- The newest live member stands for the group. Writes nothing when none is left.
UPDATE hark.recall_index
SET experience_id = newest.id, embedding = newest.embedding, copies = (SELECT count(*) {live_group_members})
FROM (SELECT id, embedding {live_group_members} ORDER BY created_at DESC LIMIT 1) AS newest
WHERE shelf_id = %(partition_id)s AND group_id = %(group_id)s;

-- name: delete_group
DELETE FROM hark.recall_index WHERE shelf_id = %(partition_id)s AND group_id = %(group_id)s;

-- name: experiences_without_vector
SELECT e.workspace_id, e.id, r.task
FROM hark.experiences e JOIN hark.runs r ON r.workspace_id = e.workspace_id AND r.id = e.run_id
WHERE e.space IS NULL AND e.invalidated_at IS NULL
ORDER BY e.created_at
LIMIT %(limit)s;

-- name: invalidate_experience
UPDATE hark.experiences SET invalidated_at = now(), invalidation_reason = %(reason)s
WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: add_note
INSERT INTO hark.notes (workspace_id, id, scope_id, text, author)
VALUES (%(workspace_id)s, %(id)s, %(scope_id)s, %(text)s, %(author)s)
ON CONFLICT DO NOTHING;

-- name: invalidate_note
UPDATE hark.notes SET invalidated_at = now(), invalidation_reason = %(reason)s
WHERE workspace_id = %(workspace_id)s AND id = %(id)s AND invalidated_at IS NULL;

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
