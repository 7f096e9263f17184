"""The work that the real statements do, in pages and index searches, whatever the planner's statistics."""

from contextlib import closing

import pytest

from benchmarks.speed.corpus import BIG, Corpus, Prepared, path_of
from benchmarks.speed.loading import dead_end, load_experiences, scope_of, teach
from hark.access.keys import Keys
from hark.domain.access import Access
from hark.domain.runs import Result
from hark.memory.recall.index import partition_id
from hark.memory.service import Memory
from hark.store.indexes import INDEX_FROM_ROWS

pytestmark = pytest.mark.postgres_only

# More than the five executions after which Postgres may keep a plan.
TIMES = 12
SMALL = 1


def upkeep(make_instance, store):
    def build():
        with closing(services):
            return services.upkeep.run()["indexes_built"]

    services = make_instance(store=store).services
    return build


def stock(watched, corpus, access=None):
    workspace_id = (access or watched.access).workspace_id
    load_experiences(watched.store.maintenance_url, workspace_id, corpus, with_steps=False)
    return f"recall_hnsw_{partition_id(workspace_id, scope_of(BIG).id, Prepared.space).hex}"


def recalled(watched, query, limit=5, memory=None):
    watched.embedder.vectors[query.task] = query.vector
    found = (memory or watched.memory).recall(watched.access, scope_of(query.scope), query.task, limit)
    return [experience["task"] for experience in found.briefing.answer["experiences"]]


def finish(watched, query):
    watched.embedder.vectors[query.task] = query.vector
    run_id = watched.memory.start(watched.access, scope_of(query.scope), query.task)["id"]
    watched.memory.finish(watched.access, run_id, "succeeded")


def assert_searched_well(watched, corpus, index):
    with watched.reads() as reads:
        found = [len(query.nearest & set(recalled(watched, query))) for query in corpus.queries([BIG], TIMES)]
    assert sum(found) >= 0.9 * 5 * TIMES
    assert reads[index] == TIMES
    assert reads["experiences"] < 60 * TIMES

    with watched.reads() as reads:
        for query in corpus.queries([SMALL], TIMES):
            assert set(recalled(watched, query)) == query.nearest
    assert reads[index] == 0


def test_a_growing_scope_gets_its_index_from_upkeep_and_every_search_uses_it(watched, make_instance):
    corpus, build = Corpus([INDEX_FROM_ROWS - 1, *[40] * 10]), upkeep(make_instance, watched.store)
    index = stock(watched, corpus)
    *_, query = corpus.queries([BIG], 2 * TIMES)
    assert build() == 0
    assert set(recalled(watched, query)) == query.nearest

    finish(watched, query)
    assert [build(), build()] == [1, 0]

    assert_searched_well(watched, corpus, index)
    watched.store.sql("VACUUM ANALYZE")
    assert_searched_well(watched, corpus, index)

    # With statistics, neither form of the statement is planned again.
    plannings = (
        "SELECT custom_plans FROM pg_prepared_statements "
        "WHERE statement ~ 'AS other_partitions$' ORDER BY name"
    )
    before = watched.sql(plannings)
    assert_searched_well(watched, corpus, index)
    assert len(before) == 2 and watched.sql(plannings) == before

    # A new process reads no row of the partition before it learns of the index.
    with watched.reads() as reads:
        assert recalled(watched, query, memory=Memory(watched.database, watched.embedder))[0] == query.task
    assert reads[index] == 1
    assert reads["recall_by_shelf"] + reads["recall_index_pkey"] <= 1 and reads["recall_index"] < 1_000

    assert len(set(recalled(watched, query, limit=100))) == 100

    # Each repeat leaves a replaced row in the index, at the very spot that is searched.
    for number in range(60):
        watched.store.sql(
            "UPDATE hark.recall_index SET embedding = %s::float4[]::vector WHERE experience_id = "
            "(SELECT id FROM hark.experiences WHERE content ->> 'task' = %s)",
            [value + 0.002 * (place == number) for place, value in enumerate(query.vector)],
            query.task,
        )
    assert len(recalled(watched, query)) == 5

    watched.store.sql(f"DROP INDEX hark.{index}")
    assert build() == 1


def test_statistics_from_before_a_scope_existed_do_not_hide_its_index(watched, make_instance):
    stock(watched, Corpus([40] * 20), Access(Keys(watched.database).workspace("earlier")))
    watched.store.sql("ANALYZE")
    corpus = Corpus([INDEX_FROM_ROWS, 40])
    index = stock(watched, corpus)
    assert upkeep(make_instance, watched.store)() == 1
    assert_searched_well(watched, corpus, index)


@pytest.mark.parametrize("analysed", ["never", "before", "after"])
def test_lessons_are_found_by_key_among_ten_thousand(watched, analysed):
    memory, access, scope = Memory(watched.database, None), watched.access, scope_of(BIG)
    teach(memory, access, scope, 10, watched.store.maintenance_url)
    if analysed == "before":
        watched.store.sql("ANALYZE")
    watched.store.sql(
        "INSERT INTO hark.lessons "
        "SELECT (jsonb_populate_record(l, jsonb_build_object('id', gen_random_uuid(), "
        "'key', md5(n::text), 'fingerprint_digest', md5(n::text), 'calls_lost', 0))).* "
        "FROM (SELECT one AS l FROM hark.lessons one LIMIT 1) AS first, generate_series(1, 10000) AS n"
    )
    if analysed == "after":
        watched.store.sql("ANALYZE")
    run_id = memory.start(access, scope, "Read the archive")["id"]

    def whole_run(number):
        other = memory.start(access, scope, "Read the archive")["id"]
        memory.step(access, other, *dead_end(0))
        memory.step(access, other, path_of(number)[2], Result(True))
        return memory.finish(access, other, "succeeded")

    # Each with the most pages of lessons that it may read. The table has over a thousand.
    works = [
        (lambda number: memory.check(access, run_id, path_of(number)[2]) is None, 60),
        (lambda number: memory.check(access, run_id, dead_end(0)[0]), 60),
        (lambda number: memory.step(access, run_id, *dead_end(number)), 60),
        (lambda number: memory.recall(access, scope, "Read the archive").briefing.answer["lessons"], 60),
    ]
    # A finish may keep the plans of an empty table until its connection has done more work.
    for work, pages in works if analysed == "never" else [*works, (whole_run, 600)]:
        with watched.reads() as reads:
            assert all(work(number) for number in range(TIMES))
        assert 0 < reads["lessons"] < pages * TIMES
