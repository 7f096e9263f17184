"""An outside Skill, named by source, commit and SHA-256. It is downloaded when a model first needs it."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from hark.domain.errors import BadInput, NotFound, SetupError, ToolError
from hark.domain.workflows import Skill
from hark.formats.text import decode
from hark.hosted.tools import network
from hark.hosted.workflows.format import Pin
from hark.hosted.workflows.skills import LoadedSkill, linked_files, parse_skill

_SECONDS = 20
_GITHUB = "https://github.com/"


class _PinnedSkill(Skill):
    """Has its name and digest from the pin, so a run without a model never downloads it."""

    _load: Callable[[], Skill]

    def __init__(self, name: str, digest: str, load: Callable[[], Skill]) -> None:
        vars(self).update(name=name, digest=digest, _load=load)

    @cached_property
    def description(self) -> str:
        return self._load().description

    @cached_property
    def instructions(self) -> str:
        return self._load().instructions

    def __repr__(self) -> str:
        return f"Skill(name={self.name!r}, digest={self.digest!r})"


def pinned_skill(pin: Pin) -> LoadedSkill:
    def load() -> Skill:
        return parse_skill(fetch(pin, "SKILL.md"), Path(pin.path, "SKILL.md"), pin.sha256)[0]

    # By the specification, a Skill's name is its folder's.
    skill = _PinnedSkill(PurePosixPath(pin.path).name[:200], pin.sha256, load)
    return LoadedSkill(skill, list(pin.references), lambda file: fetch(pin, file))


def fetch(pin: Pin, file: str) -> str:
    """SKILL.md or a reference, from the cache or else the source, and only ever with the pinned hash."""
    expected = pin.sha256 if file == "SKILL.md" else pin.references[file]
    if (content := _cached(expected)) is not None:
        return decode(content)
    content = _download(pin, file)
    if _sha256(content) != expected:
        raise BadInput(
            f"{pin.path}/{file} from {pin.source} has SHA-256 {_sha256(content)}, but {expected} is pinned, "
            "so it is not used. Read it, and run `hark workflow pin` again if you trust it."
        )
    _keep(content)
    return decode(content)


def is_cached(pin: Pin) -> bool:
    return _cached(pin.sha256) is not None


def measured(pin: Pin) -> tuple[Pin, list[str]]:
    """The pin with the hashes of what its source serves now, and the linked files that the source lacks."""
    content = _download(pin, "SKILL.md")
    parse_skill(decode(content), Path(pin.path, "SKILL.md"), "")
    references, absent = {}, []
    for file in linked_files(decode(content)):
        try:
            references[file] = _keep(_download(pin, file))
        except NotFound:
            absent.append(file)
    return pin.model_copy(update={"sha256": _keep(content), "references": references}), absent


def address(pin: Pin, file: str) -> str:
    source = pin.source.rstrip("/").removesuffix(".git")
    if source.startswith(_GITHUB):
        return (
            f"https://raw.githubusercontent.com/{source.removeprefix(_GITHUB)}/{pin.commit}/{pin.path}/{file}"
        )
    return f"{source}/raw/{pin.commit}/{pin.path}/{file}"


def _download(pin: Pin, file: str) -> bytes:
    url = address(pin, file)
    try:
        # The author named this host, and it may be their own.
        reply = network.request(network.Reach(url, private=True), "GET", url, _SECONDS)
    except ToolError as error:
        raise SetupError(
            f"The pinned Skill could not be downloaded from {pin.source}. {error.message.rstrip('.')}. "
            "Run `hark workflow pin` once while online; a run without a model does not need it."
        ) from None
    if reply.status == 404:
        raise NotFound(f"There is nothing at {url}. Check the pin's source, commit and path.")
    if reply.status != 200 or reply.truncated:
        answer = "more than 1 MB" if reply.truncated else f"HTTP {reply.status}"
        raise SetupError(f"{url} answered with {answer}. Check that it is a public Skill, and try again.")
    return reply.body


def _cached(sha256: str) -> bytes | None:
    for folder in _caches():
        with suppress(OSError):
            if _sha256(content := (folder / sha256).read_bytes()) == sha256:
                return content
    return None


def _keep(content: bytes) -> str:
    name = _sha256(content)
    for folder in _caches():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(content)
            Path(draft.name).replace(folder / name)
            break
    return name


def _caches() -> list[Path]:
    """The user's cache folder, then the one that Lambda can write. Each read is checked against its hash."""
    folders = [Path(tempfile.gettempdir(), f"hark-skills-{os.getuid()}")]
    with suppress(ImportError):
        from platformdirs import user_cache_path

        folders.insert(0, user_cache_path("hark") / "skills")
    return folders


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
