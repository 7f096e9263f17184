"""Everything that is measured, loaded and connected."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.corpus import SMALL_ROWS, Corpus, Prepared, Query
from benchmarks.speed.know_how import FACTS, ROUTINES, teach_know_how
from benchmarks.speed.loading import load_experiences, scope_of, teach
from benchmarks.speed.peers import PEERS, BareStatement, Peer, load_peer
from benchmarks.speed.stores import Store, loaded_store, read_into_memory
from hark import learning
from hark.access.keys import Keys
from hark.domain.access import Access
from hark.domain.runs import Scope
from hark.local.postgres import EmbeddedPostgres
from hark.memory.service import Memory
from hark.store.database import Database
from hark.store.indexes import build_vector_indexes
from hark.store.migrate import migrate
from hark.store.roles import other_role

WORKSPACE = "benchmark"
FEW_LESSONS, MANY_LESSONS = (Scope("reporting", "benchmark", name) for name in ("few", "many"))


def base_corpus(scale: float) -> Corpus:
    """At scale 1: 50,000 experiences in 500 scopes, one of them holding 10,000."""
    rows, big, small = round(50_000 * scale), round(10_000 * scale), round(500 * scale) - 2
    return Corpus([big, *[SMALL_ROWS] * small, rows - big - SMALL_ROWS * small])


def tenfold_corpus(scale: float) -> Corpus:
    """A store grows by more scopes and by fuller ones, so a tenth of the small ones' rows lie in 800s."""
    fuller = max(1, round(50 * scale))
    small = round(5_000 * scale) - 10 * fuller
    return Corpus([round(100_000 * scale), *[SMALL_ROWS] * small, *[10 * SMALL_ROWS] * fuller])


class Hark:
    """The memory service as the API holds it: the runtime role, and a key that each statement tests."""

    def __init__(self, store: Store, embedder: Prepared) -> None:
        self.store = store
        self.memory = Memory(Database(store.runtime_url, timeout=60), embedder)
        keys = Keys(self.memory.database)
        self.key: str = keys.create(Access(keys.workspace(WORKSPACE)), requests_per_minute=None)["key"]
        self.access = keys.authenticate(self.key)

    def search(self, query: Query) -> list[str]:
        found = self.memory.recall(self.access, scope_of(query.scope), query.task, 5)
        answer = found.briefing.answer
        if (len(answer["recipes"]), len(answer["facts"])) != (len(ROUTINES), len(FACTS)):
            raise RuntimeError(f"The brief lacks recipes or facts: {answer['brief']}")
        return [experience["task"] for experience in answer["experiences"]]

    def close(self) -> None:
        self.memory.database.close()


@dataclass(frozen=True)
class Bench:
    embedder: Prepared
    base: Corpus
    tenfold: Corpus
    hark: Hark
    hark_tenfold: Hark | None
    peers: Sequence[Peer]
    bare: Peer
    warm: Callable[[], None]


def open_bench(
    stack: ExitStack,
    home: Path,
    scale: float,
    peer_names: Sequence[str],
    say: Callable[[str], None],
    *,
    with_tenfold: bool,
) -> Bench:
    postgres = stack.enter_context(EmbeddedPostgres(home, progress=say))
    embedder, base, tenfold = Prepared(), base_corpus(scale), tenfold_corpus(scale)
    stores: list[Store] = []

    def store_named(name: str, load: Callable[[Store], None]) -> Store:
        stores.append(loaded_store(postgres, name, load))
        return stores[-1]

    def open_hark(corpus: Corpus, lessons: int) -> Hark:
        def load(store: Store) -> None:
            say(f"Loading {len(corpus):,} experiences into Hark")
            _load_hark(store, corpus, lessons)

        # Under other rules, the server would spend the measurement relearning a kept store.
        store = store_named(f"hark_{len(corpus)}_{lessons}_rules_{learning.VERSION}", load)
        migrate(store.owner_url, other_role(store.runtime_url, store.owner_url))
        return stack.enter_context(closing(Hark(store, embedder)))

    def open_peer(name: str, make: Callable[[str, Prepared, Path], Peer]) -> Peer:
        def connect(store: Store) -> "closing[Peer]":
            return closing(make(store.owner_url, embedder, home))

        def load(store: Store) -> None:
            say(f"Loading {len(base):,} experiences into {name}")
            with connect(store) as peer:
                load_peer(store.owner_url, peer, base)

        return stack.enter_context(connect(store_named(f"{name.lower()}_{len(base)}", load)))

    def warm() -> None:
        for store in reversed(stores):
            read_into_memory(postgres, store)

    return Bench(
        embedder=embedder,
        base=base,
        tenfold=tenfold,
        hark=open_hark(base, round(10_000 * scale)),
        peers=[open_peer(name, PEERS[name]) for name in peer_names],
        bare=open_peer("bare", BareStatement),
        hark_tenfold=open_hark(tenfold, 0) if with_tenfold else None,
        warm=warm,
    )


def _load_hark(store: Store, corpus: Corpus, lessons: int) -> None:
    migrate(store.owner_url, other_role(store.runtime_url, store.owner_url))
    with Database(store.owner_url, timeout=None) as maintenance:
        access = Access(Keys(maintenance).workspace(WORKSPACE))
        load_experiences(store.owner_url, access.workspace_id, corpus, with_steps=lessons > 0)
        teach_know_how(Memory(maintenance, None), access, store.owner_url)
        if lessons:
            teach(Memory(maintenance, None), access, FEW_LESSONS, 10, store.owner_url)
            teach(Memory(maintenance, None), access, MANY_LESSONS, lessons, store.owner_url)
        build_vector_indexes(maintenance)
