-- name: queue_for_keys (postgres)
-- A lesson that another finish has opened or activated, and not yet committed, has no row to wait on.
-- Without this, neither run would see the other's vote. Votes against do not wait for each other.
SELECT CASE WHEN alone THEN pg_advisory_xact_lock(id) ELSE pg_advisory_xact_lock_shared(id) END
FROM unnest(%(ids)s::bigint[], %(alone)s::boolean[]) AS lock (id, alone);

-- name: queue_for_keys (cockroach)
-- Its transactions are serializable, so one of the two is run again.
SELECT 1;
