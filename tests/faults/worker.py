"""A worker process: takes up hosted runs until none is left running."""

import time
from datetime import timedelta

from hark.local.plane import LocalPlane
from hark.settings import Settings


def any_running(session):
    return session.connection.execute("SELECT 1 FROM hark.runs WHERE status = 'running'").rowcount


if __name__ == "__main__":
    with LocalPlane(Settings()) as plane:
        database, investigations = plane.services.database, plane.services.investigations
        while database.run(any_running):
            for run in database.all("orphaned_runs", unclaimed=timedelta(0), limit=1):
                investigations.work(run["workspace_id"], run["id"])
            time.sleep(0.02)
