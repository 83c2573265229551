"""Get a package's source as the user's installer would, and read from it what its build needs."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.repair.compiling.build_environment import BuildEnvironment
from cudadoctor.repair.compiling.failures import BuildFailedError
from cudadoctor.repair.compiling.table import Library, load_compiling_table

# uv has no command that only downloads. But it starts a build in the unpacked source, and this ends it there.
_STOP_IN_SOURCE = """
import os
if os.path.exists("setup.py") or os.path.exists("pyproject.toml"):
    with open({note!a}, "wb") as note:
        note.write(os.getcwdb())
    os._exit(1)
"""
_SCRIPT = re.compile(r"setup\w*\.(py|cfg)|build\w*\.py|pyproject\.toml|CMakeLists\.txt|meson\.build")
_CODE = (".cu", ".cuh", ".h", ".hpp", ".c", ".cc", ".cpp", ".cxx", ".pyx", ".cmake")
_NOT_SOURCE = (".git", "__pycache__")
_LEFT_BY_BUILDS = re.compile(r"(temp|lib|bdist)\.linux-.*")
_GENERATED = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")  # in a folder that is no source
_NO_SOURCE = re.compile(r"was not found in the|there is no version of|no (usable )?source distribution")
_REFUSED = re.compile(r"Unauthorized|Forbidden")


class BuildSystem(msgspec.Struct, rename="kebab"):
    requires: tuple[str, ...] = ()
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


class _Manifest(msgspec.Struct, rename="kebab"):
    build_system: BuildSystem = msgspec.field(default_factory=BuildSystem)


@dataclass(frozen=True)
class Source:
    folder: Path
    address: str | None  # with a repository's exact commit, and with no password
    digest: str
    system: BuildSystem
    scripts: str  # the text of its build scripts
    has_cuda: bool
    libraries: tuple[Library, ...]  # those of CUDA's that it uses

    @property
    def framework(self) -> str | None:
        declared = [Dependency(text).name for text in self.system.requires]
        signs = load_compiling_table().frameworks.items()
        return next((name for name, sign in signs if name in declared or re.search(sign, self.scripts)), None)

    def tools(self, environment: BuildEnvironment) -> Iterator[str]:
        yield from self.system.requires
        for tool in load_compiling_table().tools:
            applies = tool.beside is None or environment.has(Dependency(tool.beside))
            if applies and re.search(tool.in_scripts, f"{self.system.build_backend}\n{self.scripts}"):
                yield tool.requirement


def get_source(wanted: Dependency, environment: BuildEnvironment) -> Source:
    folder = _unpacked(wanted, environment)
    if not folder.is_relative_to(environment.folder):  # the user's own, which a build would litter
        folder = shutil.copytree(folder, environment.folder / "source", symlinks=True, ignore=_left_behind)
    address = wanted.address and with_public_addresses(wanted.address)
    if address and address.startswith("git+"):
        command = ["git", "-C", str(folder), "rev-parse", "HEAD"]
        address = at_commit(address, environment.workspace.run("git", command, {})[0].strip())
    return _read(folder, address)


def _left_behind(folder: str, names: list[str]) -> list[str]:
    """Environments, and what earlier builds left, which this one would take for up to date."""
    return [
        name
        for name in names
        if _LEFT_BY_BUILDS.fullmatch(name) or any(Path(folder, name, sign).exists() for sign in _GENERATED)
    ]


def at_commit(address: str, commit: str) -> str:
    """A repository's address with this commit in place of any branch or tag."""
    parts = re.fullmatch(r"(.*?://[^/]*[^@#]*)(?:@[^#]*)?(#.*)?", address)
    return f"{parts[1]}@{commit}{parts[2] or ''}" if parts else address


def _unpacked(wanted: Dependency, environment: BuildEnvironment) -> Path:
    hook, note = environment.folder / "hook", environment.folder / "source.txt"
    hook.mkdir()
    (hook / "sitecustomize.py").write_text(_STOP_IN_SOURCE.format(note=str(note)), encoding="ascii")
    options = ["--no-deps", "--no-build-isolation", "--no-binary", wanted.name]
    # In a cache of its own, uv finds no wheel that it built before, and the source is ours to build in.
    cache = str(environment.folder / "cache")
    try:
        environment.install([wanted.text], *options, UV_CACHE_DIR=cache, PYTHONPATH=str(hook))
    except InstallerError as error:
        if note.exists():
            return Path(os.fsdecode(note.read_bytes()))
        shown = with_public_addresses(wanted.text)
        said = " ".join(re.split(r"(?m)^error:", error.said, maxsplit=1)[-1].split())
        if _NO_SOURCE.search(said) and not _REFUSED.search(said):
            raise BuildFailedError(f"the index has no source of {shown} to compile.") from error
        raise BuildFailedError(f"the source of {shown} could not be had: {said}") from error
    raise BuildFailedError(f"{wanted.name} has nothing to compile.")


def _read(folder: Path, address: str | None) -> Source:
    table, digest = load_compiling_table(), hashlib.sha256()
    scripts, has_cuda, used = [], False, set()
    for path in _files(folder):
        content, relative = path.read_bytes(), path.relative_to(folder)
        digest.update(os.fsencode(relative) + hashlib.sha256(content).digest())
        is_script = bool(_SCRIPT.fullmatch(path.name))
        if is_script or path.suffix in _CODE:
            text = content.decode("utf-8-sig", "replace")
            has_cuda = has_cuda or path.suffix == ".cu" or bool(re.search(table.cuda_signs, text))
            used |= {row for row in table.libraries if row not in used and re.search(row.used, text)}
            if is_script and len(relative.parts) == 1:
                scripts.append(text)
    libraries = tuple(row for row in table.libraries if row in used)
    text = "\n".join(scripts)
    return Source(folder, address, digest.hexdigest(), _build_system(folder), text, has_cuda, libraries)


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders).difference(_NOT_SOURCE))
        paths = (Path(parent, name) for name in sorted(names) if name not in _NOT_SOURCE)
        yield from filter(Path.is_file, paths)


def _build_system(folder: Path) -> BuildSystem:
    path = folder / "pyproject.toml"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        return msgspec.toml.decode(text, type=_Manifest).build_system
    except (msgspec.DecodeError, ValueError) as error:
        raise BuildFailedError(f"the package's pyproject.toml is not valid: {error}") from error
