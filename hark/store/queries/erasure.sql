-- name: forget_revision
-- A revision that another run of the scope still names is that run's content too, and stays.
UPDATE hark.lessons SET revisions = array_remove(revisions, %(revision)s::text)
WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND %(revision)s::text = ANY(revisions)
  AND NOT EXISTS (
      SELECT 1 FROM hark.runs
      WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND revision = %(revision)s::text
  );

-- name: erasures_that_met_a_run
-- Only a run that had not finished by the time of an erasure can have quoted the erased run since.
SELECT a.workspace_id, a.subject_id AS run_id
FROM hark.workspaces w JOIN hark.audit a ON a.workspace_id = w.id AND a.at > now() - %(within)s::interval
WHERE a.action = 'run_erased' AND EXISTS (
    SELECT 1 FROM hark.uses u JOIN hark.runs r ON r.workspace_id = u.workspace_id AND r.id = u.run_id
    WHERE u.source_run_id = a.subject_id AND u.workspace_id = a.workspace_id
      AND (r.finished_at IS NULL OR r.finished_at > a.at OR u.snapshot IS NOT NULL)
);
