-- fragment: key_is_live
-- The hot statements test the key themselves, so revoking one takes effect without another round trip.
(%(key_id)s::uuid IS NULL OR EXISTS (
    SELECT 1 FROM hark.api_keys k
    WHERE k.id = %(key_id)s::uuid AND k.revoked_at IS NULL AND (k.expires_at IS NULL OR k.expires_at > now())
))

-- name: create_workspace
INSERT INTO hark.workspaces AS w (id, name, is_demo, expires_at)
VALUES (%(id)s, %(name)s, %(is_demo)s, %(expires_at)s)
ON CONFLICT (name) DO UPDATE SET name = w.name
RETURNING id;

-- name: find_workspace
SELECT id FROM hark.workspaces WHERE name = %(name)s;

-- name: get_workspace
SELECT id, name, is_demo, created_at, expires_at, facts_need_approval FROM hark.workspaces WHERE id = %(workspace_id)s;

-- name: delete_workspace
DELETE FROM hark.workspaces WHERE id = %(workspace_id)s;

-- fragment: key_columns
id, name, hint, role, allow_write, requests_per_minute, environments, created_at, expires_at, revoked_at

-- name: create_key
-- A key expires with its workspace, if not before.
INSERT INTO hark.api_keys (id, workspace_id, name, digest, hint, role, allow_write, requests_per_minute,
                           environments, expires_at)
SELECT %(id)s, w.id, %(name)s, %(digest)s, %(hint)s, %(role)s, %(allow_write)s, %(requests_per_minute)s::bigint,
       %(environments)s::text[], least(w.expires_at, %(expires_at)s::timestamptz)
FROM hark.workspaces w WHERE w.id = %(workspace_id)s
ON CONFLICT DO NOTHING;

-- name: find_key
SELECT k.id, k.workspace_id, k.role, k.allow_write, k.requests_per_minute, k.environments, w.is_demo,
       k.revoked_at IS NOT NULL AS revoked, coalesce(k.expires_at <= now(), false) AS expired
FROM hark.api_keys k JOIN hark.workspaces w ON w.id = k.workspace_id
WHERE k.digest = %(digest)s;

-- name: get_key
SELECT {key_columns} FROM hark.api_keys WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: list_keys
SELECT {key_columns} FROM hark.api_keys
WHERE workspace_id = %(workspace_id)s
  AND (%(after_id)s::uuid IS NULL OR (created_at, id) < (%(after)s::timestamptz, %(after_id)s::uuid))
ORDER BY created_at DESC, id DESC
LIMIT %(limit)s;

-- name: revoke_key
UPDATE hark.api_keys SET revoked_at = coalesce(revoked_at, now())
WHERE workspace_id = %(workspace_id)s AND id = %(id)s
RETURNING {key_columns};

-- name: take_from_rate_window
-- One row lock decides who gets the last of a window. `taken` may pass the limit; the caller clips it.
INSERT INTO hark.rate_windows AS w (name, ends_at, taken)
VALUES (%(name)s, now() + %(window)s::interval, %(amount)s)
ON CONFLICT (name) DO UPDATE SET
    taken = CASE WHEN w.ends_at > now() THEN w.taken ELSE 0 END + excluded.taken,
    ends_at = CASE WHEN w.ends_at > now() THEN w.ends_at ELSE excluded.ends_at END
RETURNING taken, ends_at - now() AS time_left;

-- name: delete_old_rate_windows
DELETE FROM hark.rate_windows WHERE ends_at < now() - INTERVAL '1 hour';

-- name: record_audit
INSERT INTO hark.audit (workspace_id, id, action, subject_id, key_id, reason)
SELECT %(workspace_id)s::uuid, id, %(action)s::text, subject_id, %(key_id)s::uuid, %(reason)s::text
FROM unnest(%(ids)s::uuid[], %(subject_ids)s::uuid[]) AS entry (id, subject_id)
ON CONFLICT DO NOTHING;
