-- Whatever is read for each run is read by the run's key, so no plan depends on fresh statistics.

-- fragment: overview_runs
FROM hark.runs r JOIN hark.scopes s ON s.workspace_id = r.workspace_id AND s.id = r.scope_id
WHERE r.workspace_id = %(workspace_id)s AND {scope_filter}
  AND (%(since)s::timestamptz IS NULL OR r.started_at >= %(since)s::timestamptz)

-- name: overview_span
SELECT min(r.started_at) AS first_at, max(r.started_at) AS last_at {overview_runs};

-- name: overview_counts
-- A run that made the call despite the warning has voted on the lesson, for or against, when it finished.
SELECT skill, workflow, environment, period, count(*) AS runs,
       count(*) FILTER (WHERE status = 'succeeded') AS succeeded,
       count(*) FILTER (WHERE status = 'failed') AS failed,
       sum(step_count)::bigint AS tool_calls, sum(failure_count)::bigint AS failures,
       sum(repeat_count)::bigint AS repeated_failures, sum(avoided)::bigint AS calls_avoided,
       count(dollars) AS priced_runs, sum(dollars) AS dollars
FROM (
    SELECT s.skill, s.workflow, s.environment, r.status, r.step_count, r.failure_count, r.repeat_count, r.dollars,
           floor(extract(epoch FROM r.started_at)::float8 / %(seconds)s::float8)::bigint AS period,
           (SELECT count(DISTINCT u.memory_id) FROM hark.uses u
            WHERE u.workspace_id = r.workspace_id AND u.run_id = r.id AND u.effect IN ('warned', 'withheld')
              AND r.status <> 'running' AND NOT EXISTS (
                  SELECT 1 FROM hark.evidence e
                  WHERE e.workspace_id = u.workspace_id AND e.run_id = u.run_id AND e.key = (
                      SELECT l.key FROM hark.lessons l WHERE l.workspace_id = u.workspace_id AND l.id = (
                          SELECT coalesce(successor_id, id) FROM hark.lessons
                          WHERE workspace_id = u.workspace_id AND id = u.memory_id
                      )
                  )
              )) AS avoided
    {overview_runs}
) AS counted
GROUP BY skill, workflow, environment, period;

-- name: overview_tools
SELECT t.tool, count(*) AS calls, count(*) FILTER (WHERE NOT t.ok) AS failures,
       percentile_cont(0.5::float8) WITHIN GROUP (ORDER BY t.duration_ms) AS median_ms,
       percentile_cont(0.95::float8) WITHIN GROUP (ORDER BY t.duration_ms) AS p95_ms,
       sum(t.dollars) AS dollars
FROM (SELECT r.workspace_id, r.id {overview_runs} ORDER BY r.started_at DESC LIMIT %(runs)s) AS latest, LATERAL (
    SELECT tool, ok, duration_ms, dollars FROM hark.steps
    WHERE workspace_id = latest.workspace_id AND run_id = latest.id
    ORDER BY number
    LIMIT %(steps)s
) AS t
GROUP BY t.tool
ORDER BY calls DESC, t.tool
LIMIT %(tools)s;
