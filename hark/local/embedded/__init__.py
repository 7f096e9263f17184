"""The parts of the embedded Postgres. `hark.local.postgres` is the way in."""
