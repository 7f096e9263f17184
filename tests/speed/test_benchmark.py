"""The benchmark measures what it says. Its times are never asserted here."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.speed.bench import base_corpus, tenfold_corpus
from benchmarks.speed.corpus import Corpus, path_of
from benchmarks.speed.loading import OUTPUT, load_experiences, scope_of
from hark.access.keys import Keys
from hark.domain.access import Access
from hark.domain.runs import Result
from hark.domain.values import derived_id
from hark.memory.recall.index import MERGE_SIMILARITY

pytestmark = pytest.mark.postgres_only

TIMES = "{workspace_id, at, started_at, active_at, last_step_at, finished_at, recorded_at, created_at}"
# Named after the workspace.
IDS = "{shelf_id, group_id}"


def test_the_corpora_have_the_stated_sizes():
    base, tenfold = base_corpus(1), tenfold_corpus(1)
    assert (len(base), len(base.sizes), max(base.sizes)) == (50_000, 500, 10_000)
    assert (len(tenfold), max(tenfold.sizes)) == (500_000, 100_000)


def test_no_two_vectors_are_close_enough_for_hark_to_merge():
    vectors = Corpus([2_000]).vectors
    similarities = vectors @ vectors.T - np.eye(len(vectors))
    assert 0.7 < similarities.max() < MERGE_SIMILARITY - 0.05


def test_bulk_loading_writes_the_rows_that_finished_runs_do(watched):
    corpus, memory, access = Corpus([3, 2]), watched.memory, watched.access
    loaded = Access(Keys(watched.database).workspace("loaded"))
    load_experiences(watched.store.maintenance_url, loaded.workspace_id, corpus, with_steps=True)
    for item in corpus:
        run_id = derived_id("benchmark", item.number)
        watched.embedder.vectors[item.task] = item.vector.tolist()
        memory.start(access, scope_of(item.scope), item.task, run_id=run_id)
        for number, call in enumerate(path_of(item.topic), 1):
            memory.step(access, run_id, call, Result(True, OUTPUT), step_id=str(number))
        memory.finish(access, run_id, "succeeded", item.summary)

    for table in ("scopes", "runs", "steps", "step_contents", "experiences", "recall_index"):
        # A loaded run is recorded as having had an empty brief.
        rows = watched.store.sql(
            f"SELECT count(*) FROM hark.{table} t GROUP BY to_jsonb(t) - %s::text[] - %s::text[] - 'opening'",
            TIMES,
            IDS,
        )
        assert set(rows) == {(2,)}, table


@pytest.mark.slow
def test_a_small_run_without_peers():
    script = Path(__file__).parents[2] / "benchmarks" / "recall.py"
    options = ["--no-peers", "--scale", "0.02", "--rounds", "10", "--json"]
    done = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    figures, crowd = report["figures"], report["figures"]["many agents"]
    assert {row["recall_at_5"] for row in figures["small scope"].values()} == {1.0}
    assert min(row["recall_at_5"] for row in figures["big scope"].values()) >= 0.9
    assert (crowd["agents"], crowd["errors"], crowd["lost_counts"], crowd["global_locks"]) == (32, {}, 0, 0)
    assert done.returncode == (not all(target["met"] for target in report["targets"]))
