-- name: ailing_models
SELECT model, trouble, detail, failures, retry_at - now() AS rest
FROM hark.model_health WHERE model = ANY(%(models)s::text[]);

-- name: claim_model_probe
-- Of all the runs that find a rest over, one gets to try the model.
UPDATE hark.model_health SET retry_at = now() + %(rest)s::interval
WHERE model = %(model)s AND retry_at <= now();

-- name: rest_model
INSERT INTO hark.model_health (model, trouble, detail, failures, retry_at)
VALUES (%(model)s, %(trouble)s, %(detail)s, %(failures)s, now() + %(rest)s::interval)
ON CONFLICT (model) DO UPDATE SET
    trouble = excluded.trouble, detail = excluded.detail, failures = excluded.failures, retry_at = excluded.retry_at;

-- name: clear_model_health
DELETE FROM hark.model_health WHERE model = %(model)s;

-- name: open_model_reservation
INSERT INTO hark.model_reservations (workspace_id, id) VALUES (%(workspace_id)s, %(id)s)
ON CONFLICT DO NOTHING;

-- name: close_model_reservation
DELETE FROM hark.model_reservations WHERE workspace_id = %(workspace_id)s AND id = %(id)s;

-- name: add_model_spending
-- The row lock decides who gets the last of a budget. A caller that finds itself over rolls back.
INSERT INTO hark.model_spending AS s (workspace_id, period, tokens, nanodollars)
VALUES (%(workspace_id)s, %(period)s, %(tokens)s, %(nanodollars)s)
ON CONFLICT (workspace_id, period) DO UPDATE SET
    tokens = s.tokens + excluded.tokens, nanodollars = s.nanodollars + excluded.nanodollars
RETURNING tokens, nanodollars, begun_at = now() AS is_new;

-- name: delete_old_model_spending
DELETE FROM hark.model_spending
WHERE workspace_id = %(workspace_id)s AND begun_at < now() - INTERVAL '35 days';

-- name: delete_old_model_reservations
DELETE FROM hark.model_reservations WHERE workspace_id = %(workspace_id)s AND at < now() - INTERVAL '1 day';

-- name: delete_old_model_marks
DELETE FROM hark.model_marks WHERE workspace_id = %(workspace_id)s AND at < now() - INTERVAL '35 days';

-- name: mark_model
-- A decision that was lost in a crash is made again, and its mark replaced.
INSERT INTO hark.model_marks (workspace_id, run_id, turn, model, workflow, kind, good)
VALUES (%(workspace_id)s, %(run_id)s, %(turn)s, %(model)s, %(workflow)s, %(kind)s, %(good)s)
ON CONFLICT (workspace_id, run_id, turn, model) DO UPDATE SET kind = excluded.kind, good = excluded.good;

-- name: model_records
-- Marks lapse after a week, which is how a model that was passed over gets its turn again.
SELECT model, count(*) FILTER (WHERE good) AS good, count(*) AS total
FROM (
    SELECT model, good, row_number() OVER (PARTITION BY model ORDER BY at DESC) AS age
    FROM hark.model_marks
    WHERE workspace_id = %(workspace_id)s AND workflow = %(workflow)s AND kind = %(kind)s
      AND at > now() - INTERVAL '7 days'
) AS marks
WHERE age <= 50
GROUP BY model;
