"""A worker process: `worker.py [STATEMENT N]` works on every hosted run that is not finished.

It gets `kill -9` just before it would send that statement for the Nth time.
"""

import itertools
import os
import signal
import sys
from datetime import timedelta

from hark.local.instance import LocalInstance
from hark.settings import Settings
from hark.store.session import Session


def die_before(statement, time):
    run, times = Session._run, itertools.count(1)

    def mortal(session, name, parameters):
        if name == statement and next(times) == int(time):
            os.kill(os.getpid(), signal.SIGKILL)
        return run(session, name, parameters)

    Session._run = mortal


if __name__ == "__main__":
    if sys.argv[1:]:
        die_before(*sys.argv[1:])
    with LocalInstance(Settings()) as instance:
        for run in instance.services.database.all("orphaned_runs", unclaimed=timedelta(0), limit=100):
            instance.services.investigations.work(run["workspace_id"], run["id"])
