"""A repository's revision: the digest of its dependency files. When it changes, old dead ends are probed."""

import hashlib
import os
from contextlib import suppress

# ruff: noqa: PTH118, PTH119, PTH123

_NAMES = frozenset(
    """pyproject.toml setup.py setup.cfg Pipfile environment.yml environment.yaml pixi.toml .python-version
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb deno.json .nvmrc
    Cargo.toml rust-toolchain.toml go.mod go.sum go.work Gemfile composer.json mix.exs pubspec.yaml
    pom.xml build.gradle build.gradle.kts build.sbt deps.edn Package.swift Package.resolved Podfile
    Directory.Packages.props packages.lock.json conanfile.txt conanfile.py vcpkg.json MODULE.bazel
    flake.nix .tool-versions mise.toml""".split()  # noqa: SIM905
)
_ENDINGS = (".lock", ".lockfile", ".csproj", ".gemspec", ".cabal")
_NOT_SOURCE = ("node_modules", "vendor", "target", "build", "dist", "venv")
_MOST_FOLDERS = 100


def revision_of(root: str) -> str:
    """Of the files in the root and, in a repository, in the folders directly under it."""
    entries = _listed(root)
    if os.path.lexists(os.path.join(root, ".git")):
        folders = [e for e in entries if e.is_dir() and e.name[0] != "." and e.name not in _NOT_SOURCE]
        entries += [entry for folder in folders[:_MOST_FOLDERS] for entry in _listed(folder.path)]
    digest = hashlib.sha256()
    for entry in entries:
        name = entry.path.removeprefix(root)
        if _is_dependency_file(name) and entry.is_file():
            with suppress(OSError), open(entry.path, "rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _is_dependency_file(path: str) -> bool:
    name = os.path.basename(path)
    is_pip_list = name.endswith((".txt", ".in")) and ("requirements" in path or "constraints" in name)
    return name in _NAMES or is_pip_list or (name.endswith(_ENDINGS) and name[0] != ".")


def _listed(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []
