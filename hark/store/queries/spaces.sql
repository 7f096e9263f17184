-- fragment: live_experiences_with_runs
FROM hark.experiences e JOIN hark.runs r ON r.workspace_id = e.workspace_id AND r.id = e.run_id
WHERE e.invalidated_at IS NULL AND r.erased_at IS NULL

-- name: experiences_by_space
SELECT e.space, count(*) AS experiences {live_experiences_with_runs}
GROUP BY e.space
ORDER BY e.space;

-- name: experiences_outside_space
-- Paged by key, so that a long migration does not pass again over the rows that it has moved.
SELECT e.workspace_id, e.id, r.task {live_experiences_with_runs}
  AND e.space IS DISTINCT FROM %(space)s::text
  AND (e.workspace_id, e.id) > (%(after_workspace_id)s::uuid, %(after_id)s::uuid)
ORDER BY e.workspace_id, e.id
LIMIT %(limit)s;

-- name: get_space_threshold
SELECT threshold FROM hark.embedding_spaces WHERE space = %(space)s;

-- name: set_space_threshold
INSERT INTO hark.embedding_spaces (space, threshold, calibration)
VALUES (%(space)s, %(threshold)s, %(calibration)s)
ON CONFLICT (space) DO UPDATE SET
    threshold = excluded.threshold, calibration = excluded.calibration, calibrated_at = now();

-- name: delete_space_threshold
DELETE FROM hark.embedding_spaces WHERE space = %(space)s;
