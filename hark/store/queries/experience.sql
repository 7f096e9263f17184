-- name: get_holdout
SELECT holdout, holdout_since FROM hark.scopes WHERE workspace_id = %(workspace_id)s AND id = %(scope_id)s;

-- name: holdout_groups
-- An unknown outcome or cost is left out of that measure alone.
WITH drawn AS (
    SELECT held_out, holdout, started_at, dollars, failure_count::double precision AS failures,
           step_count::double precision AS calls,
           (CASE status WHEN 'succeeded' THEN 1 WHEN 'failed' THEN 0 END)::double precision AS success
    FROM hark.runs
    WHERE workspace_id = %(workspace_id)s AND scope_id = %(scope_id)s AND holdout > 0 AND holdout < 1
      AND status NOT IN ('running', 'cancelled') AND (%(since)s::timestamptz IS NULL OR recorded_at >= %(since)s::timestamptz)
)
SELECT held_out,
       count(success) AS success_runs, avg(success) AS success_mean, var_samp(success) AS success_variance,
       count(failures) AS failures_runs, avg(failures) AS failures_mean, var_samp(failures) AS failures_variance,
       count(calls) AS calls_runs, avg(calls) AS calls_mean, var_samp(calls) AS calls_variance,
       count(dollars) AS dollars_runs, avg(dollars) AS dollars_mean, var_samp(dollars) AS dollars_variance
FROM drawn
WHERE holdout = (SELECT holdout FROM drawn ORDER BY started_at DESC LIMIT 1)
GROUP BY held_out;

-- name: tool_records
-- Each tool's latest 50 calls among the scope's latest 500 runs, less those that were invalidated.
WITH recent AS (
    SELECT r.id FROM hark.runs r
    WHERE r.workspace_id = %(workspace_id)s AND r.scope_id = %(scope_id)s AND r.erased_at IS NULL AND NOT EXISTS (
        SELECT 1 FROM hark.experiences e
        WHERE e.workspace_id = r.workspace_id AND e.run_id = r.id AND e.invalidated_at IS NOT NULL
    )
    ORDER BY r.started_at DESC
    LIMIT 500
), calls AS (
    SELECT s.tool, s.ok, s.duration_ms, s.dollars, row_number() OVER (PARTITION BY s.tool ORDER BY s.at DESC) AS age
    FROM recent JOIN hark.steps s ON s.workspace_id = %(workspace_id)s AND s.run_id = recent.id
)
SELECT tool, count(*) AS calls, count(*) FILTER (WHERE ok) AS successes,
       avg(duration_ms) AS duration_ms, avg(dollars) AS dollars
FROM calls WHERE age <= 50
GROUP BY tool;

-- name: tools_that_worked
SELECT DISTINCT tool FROM hark.steps WHERE workspace_id = %(workspace_id)s AND run_id = ANY(%(run_ids)s::uuid[]) AND ok;
