"""A program that installs Postgres and pgvector from conda-forge: `download.py PREFIX SCRATCH`.

It has a process of its own so that it has its own umask and event loop, and can be stopped.
Progress goes to standard output, a line at a time. It ends when its standard input does.
"""

import asyncio
import os
import sys
import threading
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve
from rattler.install import InstallerReporter

PACKAGES = ("postgresql 18.*", "pgvector >=0.8")
INDEX_SECONDS = 180


class Quarters(InstallerReporter):
    """Reports each quarter of the download."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes = sizes
        self._names: dict[int, str] = {}
        self._done = 0

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self._names[operation] = package_name
        return operation

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        total = max(1, sum(self._sizes.values()))
        before = self._done
        self._done += self._sizes[self._names[cache_entry]]
        if 4 * self._done // total > 4 * before // total:
            print(f"Downloaded {self._done / 1e6:.0f} of {total / 1e6:.0f} MB", flush=True)


async def download(prefix: Path, scratch: Path) -> None:
    solving = solve(
        ["conda-forge"],
        PACKAGES,
        gateway=Gateway(cache_dir=scratch / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    records = await asyncio.wait_for(solving, INDEX_SECONDS)
    sizes = {record.name.normalized: record.size or 0 for record in records}
    reporter = Quarters(sizes)  # type: ignore[abstract]  # The other callbacks do nothing by default.
    await install(records, prefix, cache_dir=scratch / "packages", reporter=reporter)


def end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def end(failure: str | None) -> None:
    """Without Python's own shutdown, in which the installer's native threads could still crash."""
    print(failure or "", file=sys.stderr, flush=True)
    os._exit(failure is not None)


if __name__ == "__main__":
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        asyncio.run(download(Path(sys.argv[1]), Path(sys.argv[2])))
    except TimeoutError:
        end(f"no answer in {INDEX_SECONDS} s")
    except Exception as error:
        end(" ".join(str(error).split()) or type(error).__name__)
    end(None)
