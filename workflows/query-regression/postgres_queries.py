"""Every catalogue query of the Postgres tools. Values reach them only as bound parameters."""

SETTINGS = """
SELECT name AS setting, setting AS value FROM pg_settings
WHERE name IN ('server_version', 'compute_query_id', 'pg_stat_statements.track', 'pg_stat_statements.max',
               'autovacuum', 'track_counts', 'default_statistics_target', 'random_page_cost',
               'enable_indexscan', 'enable_bitmapscan', 'plan_cache_mode')
ORDER BY name
"""

WORK_MEM = "SELECT setting::int AS kb FROM pg_settings WHERE name = 'work_mem'"

EXTENSION = """
SELECT n.nspname AS schema,
       EXISTS (SELECT FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
               WHERE c.relnamespace = n.oid AND c.relname = e.extname AND a.attname = 'toplevel') AS recent
FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
WHERE e.extname = 'pg_stat_statements'
"""

# A statement has a row for each role that ran it. Where nested statements are tracked, EXPLAIN leaves a
# nested row that read nothing, and it must not dilute the real ones.
STATEMENTS = """
SELECT s.queryid::text AS id,
       (array_agg(left(s.query, %(longest)s) ORDER BY s.total_exec_time DESC))[1] AS text,
       (array_agg(pg_get_userbyid(s.userid)::text ORDER BY s.total_exec_time DESC))[1] AS role,
       sum(s.calls)::bigint AS calls,
       sum(s.total_exec_time) / sum(s.calls)::float8 AS mean_ms,
       min(s.min_exec_time) AS fastest_ms,
       sum(s.total_exec_time) AS total_ms,
       (sum(s.rows) / sum(s.calls))::float8 AS rows_per_call,
       (sum(s.shared_blks_hit + s.shared_blks_read) / sum(s.calls))::float8 AS pages_per_call,
       (sum(s.temp_blks_written) / sum(s.calls))::float8 AS temp_pages_per_call,
       count(*) AS entries
FROM {schema}.pg_stat_statements s
WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND s.calls > 0
  AND (s.toplevel OR s.shared_blks_hit + s.shared_blks_read > 0)
  AND (%(id)s::text = '' OR s.queryid::text = %(id)s)
GROUP BY s.queryid
ORDER BY total_ms DESC
LIMIT 5000
"""

# Most specific last. A null role stands for every role.
SEARCH_PATHS = """
SELECT CASE WHEN s.setrole <> 0 THEN pg_get_userbyid(s.setrole)::text END AS role,
       substr(setting, length('search_path=') + 1) AS path
FROM pg_db_role_setting s, unnest(s.setconfig) AS setting
WHERE starts_with(setting, 'search_path=')
  AND s.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
ORDER BY s.setdatabase <> 0
"""

RELATIONS = """
SELECT c.oid::bigint AS id, n.nspname AS schema, c.relname AS name, c.relpages AS size,
       (SELECT min(i.inhparent::bigint) FROM pg_inherits i WHERE i.inhrelid = c.oid) AS parent,
       ARRAY(SELECT DISTINCT d.refobjid::bigint
             FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
             WHERE c.relkind = 'v' AND r.ev_class = c.oid AND d.refclassid = 'pg_class'::regclass) AS sources
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND c.relname !~ '^pg_stat_statements'
"""

# Rows as the planner reckons them: the last count, scaled by the table's growth since.
_SIZE = """
LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::int AS pages) AS disk,
LATERAL (SELECT CASE WHEN c.relpages > 0 AND c.reltuples > 0 THEN c.reltuples / c.relpages * disk.pages
                     ELSE coalesce(nullif(pg_stat_get_live_tuples(c.oid), 0), disk.pages * 50)
                END::bigint AS rows) AS reckoned
"""

SIZES = f"""
SELECT c.oid::bigint AS relation, disk.pages, reckoned.rows FROM pg_class c, {_SIZE}
WHERE c.oid = ANY (%s::bigint[]::oid[])
"""

# A partitioned table is the sum of its partitions.
TABLE = f"""
SELECT sum(reckoned.rows)::bigint AS rows,
       sum(disk.pages)::bigint AS pages,
       sum(greatest(c.reltuples, 0))::bigint AS counted_rows,
       sum(greatest(c.relpages, 0))::bigint AS counted_pages,
       sum(pg_stat_get_live_tuples(c.oid))::bigint AS live_rows,
       sum(pg_stat_get_dead_tuples(c.oid))::bigint AS dead_rows,
       min(coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions)
                     WHERE option_name = 'fillfactor'), 100)) AS fillfactor,
       (SELECT string_agg(quote_ident(tgname), ', ') FROM pg_trigger
        WHERE tgrelid = %(id)s::bigint::oid AND NOT tgisinternal AND tgenabled <> 'D') AS triggers,
       sum(pg_stat_get_mod_since_analyze(c.oid))::bigint AS changes_since_analyze,
       sum(pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid)
           + pg_stat_get_tuples_deleted(c.oid))::bigint AS changes_ever,
       to_char(min(greatest(pg_stat_get_last_analyze_time(c.oid), pg_stat_get_last_autoanalyze_time(c.oid)))
               AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS last_analyzed,
       bool_or(row_security_active(c.oid) OR NOT has_table_privilege(c.oid, 'SELECT')) AS statistics_hidden
FROM pg_class c, {_SIZE}
WHERE c.oid IN (SELECT relid FROM pg_partition_tree(%(id)s::bigint::oid) WHERE isleaf
                UNION SELECT %(id)s::bigint::oid WHERE NOT EXISTS (
                    SELECT FROM pg_partition_tree(%(id)s::bigint::oid) WHERE isleaf))
"""

INDEXES = """
SELECT c.relname AS index, m.amname AS method,
       (SELECT string_agg(pg_get_indexdef(i.indexrelid, k, true), ', ' ORDER BY k)
        FROM generate_series(1, i.indnkeyatts) AS k) AS keys,
       pg_get_expr(i.indpred, i.indrelid, true) AS predicate,
       i.indisunique AS unique, i.indisvalid AS valid
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
WHERE i.indrelid = %(id)s::bigint::oid
ORDER BY c.relname
"""

_KEY_COLUMNS = """
(SELECT string_agg(quote_ident(a.attname), ', ' ORDER BY array_position(k.conkey, a.attnum))
 FROM pg_attribute a WHERE a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey))
"""

# With only pg_catalog on the search path, a regclass is printed with its schema.
FOREIGN_KEYS = f"""
SELECT {_KEY_COLUMNS} AS columns, k.confrelid::regclass::text AS references
FROM pg_constraint k WHERE k.contype = 'f' AND k.conparentid = 0 AND k.conrelid = %(id)s::bigint::oid
ORDER BY k.conname
"""

# Every key that a delete must check, also those of the tables that it cascades to.
REFERENCED_BY = f"""
WITH RECURSIVE reached (id) AS (
    SELECT %(id)s::bigint::oid
    UNION
    SELECT k.conrelid FROM pg_constraint k JOIN reached ON k.confrelid = reached.id
    WHERE k.contype = 'f' AND k.confdeltype = 'c'
)
SELECT k.conrelid::regclass::text AS table, {_KEY_COLUMNS} AS columns,
       k.confrelid::regclass::text AS references,
       CASE k.confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT'
                          WHEN 'r' THEN 'RESTRICT' ELSE 'NO ACTION' END AS on_delete,
       EXISTS (SELECT FROM pg_index i
               WHERE i.indrelid = k.conrelid AND i.indisvalid AND i.indkey[0] = ANY (k.conkey)
                 AND (i.indpred IS NULL OR pg_get_expr(i.indpred, i.indrelid, true)
                      = pg_get_indexdef(i.indexrelid, 1, true) || ' IS NOT NULL')) AS indexed,
       c.relkind = 'p' AS partitioned,
       (coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(c.oid)), pg_relation_size(c.oid))
        / current_setting('block_size')::int)::bigint AS pages
FROM pg_constraint k JOIN reached ON k.confrelid = reached.id JOIN pg_class c ON c.oid = k.conrelid
WHERE k.contype = 'f' AND k.conparentid = 0
ORDER BY pages DESC, k.conname
"""

# Counts and shares only: pg_stats also holds sampled values.
COLUMNS = """
SELECT a.attname AS column, format_type(a.atttypid, a.atttypmod) AS type,
       CASE WHEN s.n_distinct < 0 THEN -s.n_distinct * %(rows)s ELSE s.n_distinct END::bigint
           AS distinct_values,
       round(s.null_frac::numeric, 4)::float8 AS null_share,
       round(s.most_common_freqs[1]::numeric, 6)::float8 AS commonest_share,
       -- Known only when the list holds every value.
       CASE WHEN cardinality(s.most_common_freqs) = s.n_distinct
            THEN round(s.most_common_freqs[s.n_distinct::int]::numeric, 6)::float8 END AS rarest_share,
       (s.avg_width * (1 - s.null_frac))::float8 AS bytes
FROM pg_attribute a
LEFT JOIN LATERAL (SELECT * FROM pg_stats s
                   WHERE (s.schemaname, s.tablename, s.attname) = (%(schema)s, %(name)s, a.attname)
                   ORDER BY s.inherited LIMIT 1) s ON true
WHERE a.attrelid = %(id)s::bigint::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""
