"""Named SQL, migrations and transactions, for Postgres and CockroachDB."""
