-- name: create_schema
CREATE SCHEMA IF NOT EXISTS hark;

-- name: create_migrations_table
CREATE TABLE IF NOT EXISTS hark.migrations (
    version BIGINT PRIMARY KEY,
    applied_at TIMESTAMPTZ NOT NULL DEFAULT now()
);

-- name: record_migration
INSERT INTO hark.migrations (version) VALUES (%(version)s) ON CONFLICT DO NOTHING;

-- name: lock_migrations (postgres)
-- The number is "hark" in ASCII.
SELECT pg_advisory_xact_lock(1751216747);

-- name: vector_is_available (postgres)
SELECT 1 FROM pg_available_extensions WHERE name = 'vector';

-- name: vector_schema (postgres)
SELECT n.nspname AS name, has_schema_privilege(%(role)s::name, n.oid, 'USAGE') AS usable,
       has_schema_privilege(n.oid, 'USAGE WITH GRANT OPTION') AS grantable
FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE e.extname = 'vector';

-- name: add_to_search_path (postgres)
SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), %(schema)s::text), true);

-- name: create_migration_lease_table (cockroach)
CREATE TABLE IF NOT EXISTS hark.migration_lease (
    id BIGINT PRIMARY KEY,
    holder UUID NOT NULL,
    held_until TIMESTAMPTZ NOT NULL
);

-- name: take_migration_lease (cockroach)
INSERT INTO hark.migration_lease AS lease (id, holder, held_until)
VALUES (1, %(holder)s, now() + %(lease)s::interval)
ON CONFLICT (id) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
WHERE lease.held_until < now() OR lease.holder = excluded.holder;

-- name: renew_migration_lease (cockroach)
UPDATE hark.migration_lease SET held_until = now() + %(lease)s::interval WHERE holder = %(holder)s;

-- name: release_migration_lease (cockroach)
DELETE FROM hark.migration_lease WHERE holder = %(holder)s;

-- name: find_role
SELECT 1 FROM pg_catalog.pg_roles WHERE rolname = %(role)s;

-- name: current_role
SELECT current_user::text AS role;

-- name: runtime_roles
SELECT DISTINCT grantee FROM information_schema.table_privileges
WHERE table_schema = 'hark' AND table_name = 'steps' AND privilege_type = 'INSERT'
  AND grantee <> current_user AND lower(grantee) <> 'public';

-- name: hark_tables
SELECT table_name FROM information_schema.tables WHERE table_schema = 'hark' AND table_type = 'BASE TABLE';

-- name: ping
SELECT now() AS now;

-- name: partitions_needing_an_index (postgres)
SELECT s.id, (SELECT count(*) FROM hark.recall_index i WHERE i.shelf_id = s.id) AS rows
FROM hark.shelves s
WHERE NOT s.indexed
  AND EXISTS (SELECT 1 FROM hark.recall_index i WHERE i.shelf_id = s.id OFFSET %(rows)s::bigint - 1);

-- name: abandoned_vector_indexes (postgres)
-- Those whose partition is gone, and those whose build was interrupted.
SELECT c.relname AS name
FROM pg_index x JOIN pg_class c ON c.oid = x.indexrelid
WHERE x.indrelid = 'hark.recall_index'::regclass AND starts_with(c.relname, %(prefix)s)
  AND NOT EXISTS (SELECT 1 FROM pg_stat_progress_create_index p WHERE p.relid = x.indrelid)
  AND (NOT x.indisvalid OR NOT EXISTS (SELECT 1 FROM hark.shelves s WHERE s.id = right(c.relname, 32)::uuid));

-- name: unmark_partitions_without_an_index (postgres)
-- Somebody dropped it, or a restore left it out.
UPDATE hark.shelves SET indexed = false
WHERE indexed AND to_regclass('hark.' || %(prefix)s || replace(id::text, '-', '')) IS NULL;

-- name: set_up_index_build (postgres)
-- A parallel build takes its memory from /dev/shm, of which a container has little.
SELECT set_config('maintenance_work_mem', %(memory)s, false),
       set_config('max_parallel_maintenance_workers', '0', false);

-- name: mark_partition_indexed (postgres)
UPDATE hark.shelves SET indexed = true
WHERE id = %(id)s
  AND EXISTS (SELECT 1 FROM pg_index WHERE indexrelid = to_regclass('hark.' || %(index)s) AND indisvalid);
