"""An application from its folder or from its Python, by the layouts in rules/applications."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from cudadoctor.distributions.rule_files import BUILT_IN, read_built_in
from cudadoctor.files import matching, names_in, read_bytes
from cudadoctor.model.facts.environment import ORIGINAL, Application
from cudadoctor.model.tables.applications import Layouts, Packaging, Program

if TYPE_CHECKING:
    from cudadoctor.discover.environment.launchers import Script, Start

_ON_WINDOWS = sys.platform == "win32"
_INTERPRETERS = ("Scripts/python.exe", "python.exe") if _ON_WINDOWS else ("bin/python", "bin/python3")
_OWN_SCRIPTS = (".bat", ".cmd") if _ON_WINDOWS else (".sh",)
_MOST_SCRIPTS = 40
T = TypeVar("T", Packaging, Program)


@cache
def layouts() -> Layouts:
    return msgspec.convert(read_built_in(BUILT_IN / "applications" / "layouts.yaml"), Layouts)


class Folder(NamedTuple):
    """What a folder holds. It need not be an application."""

    path: str
    prefixes: Sequence[str]  # its Pythons
    launchers: Sequence[Script]  # the likeliest first
    code: str  # the program's folder
    name: str | None  # of the application, if it is one

    @property
    def in_use(self) -> Sequence[str]:
        """The Pythons that its likeliest launcher names, or else all."""
        named = ([p for p in self.prefixes if _names(script, p)] for script in self.launchers)
        return next(filter(None, named), self.prefixes)

    def application(self, prefix: str) -> Application:
        """The application as it runs with this Python."""
        others = tuple(other for other in self.prefixes if not _is_same(other, prefix))
        usable = [
            script
            for script in self.launchers
            if script.path.lower().endswith(_OWN_SCRIPTS)
            and not is_for_other_machines(script.path)
            and (_names(script, prefix) or not any(_names(script, other) for other in others))
        ]
        script = usable[0] if usable else None
        start = script and start_of(script, prefix)
        # A launcher that leaves the choice to PATH expects an activated environment.
        activates = not (start and start.python) or bool(script and script.activates)
        return Application(self.name or "", self.path, self.code, script and script.path, activates, others)


def read_folder(path: str, variables: Mapping[str, str]) -> Folder:
    table = layouts()
    packaging = _first_with_signs(table.installers, path)
    places = (*table.pythons, *(packaging.pythons if packaging else ()))
    prefixes = [os.path.normpath(os.path.join(path, place)) for place in places]
    launchers = sorted(_launchers(path, variables), key=_rank)
    prefixes += [prefix for script in launchers for prefix in _named_by(script)]
    distinct = {_identity(prefix): prefix for prefix in reversed(prefixes) if _is_environment(prefix)}

    scripts = (start.script for script in launchers for start in script.starts if start.script)
    inner = [os.path.dirname(script) for script in scripts if os.path.isfile(script)]
    folders = [os.path.join(path, packaging.code)] if packaging and packaging.code else [path, *inner]
    known = (folder for folder in folders if program_in(folder).signs)
    listing = (folder for folder in folders if any(matching(folder, name) for name in Program().requirements))
    code = next(known, None) or next(listing, folders[-1])
    program = program_in(code)
    name = program.name or os.path.basename(path if packaging else code)
    is_application = program.signs or packaging or launchers
    return Folder(path, sorted(distinct.values()), launchers, code, name if is_application else None)


def program_in(folder: str) -> Program:
    return _first_with_signs(layouts().programs, folder) or Program()


def folder_around(path: str, variables: Mapping[str, str]) -> Folder:
    """The folder, unless it has no Python and lies just inside an application or among its plug-ins."""
    own = read_folder(os.path.abspath(path), variables)
    if own.prefixes:
        return own
    parts = Path(own.path).parts
    plug_ins = (depth for depth in (1, 2) if parts[-depth:][0] in Program().plug_ins)
    for parent in _parents(own.path, 1 + max(plug_ins, default=0)):
        folder = read_folder(parent, variables)
        if folder.name and folder.prefixes:
            return folder
    collected = (prefix for pattern in layouts().collections for prefix in matching(own.path, pattern))
    return own._replace(prefixes=list(filter(_is_environment, collected)))


def application_of(prefix: str, near: str, variables: Mapping[str, str]) -> Application | None:
    """The application that has this Python: around it, or else the one in `near`, whose launcher names it."""
    prefix = original_of(prefix)
    for path in dict.fromkeys([*_parents(prefix, 2), os.path.abspath(near)]):
        folder = read_folder(path, variables)
        if folder.name and any(_is_same(prefix, own) for own in folder.prefixes):
            return folder.application(prefix)
    return None


def original_of(prefix: str) -> str:
    """A rehearsal's copy stands for its original."""
    return os.fsdecode(read_bytes(os.path.join(prefix, ORIGINAL), 0, 4096)) or prefix


def start_of(script: Script, prefix: str) -> Start | None:
    """The line that starts the program, which comes after those that prepare it."""
    own = [start for start in script.starts if start.python and _is_same(prefix_of(start.python), prefix)]
    elsewhere = (
        start for start in reversed(script.starts) if not (start.python and os.path.exists(start.python))
    )
    return own[-1] if own else next(elsewhere, None)


def prefix_of(python: str) -> str:
    folder = os.path.dirname(python)
    return os.path.dirname(folder) if os.path.basename(folder).lower() in ("bin", "scripts") else folder


def is_for_other_machines(path: str) -> bool:
    """Whether the file's name says that it is not for NVIDIA's GPUs."""
    return any(re.fullmatch(layouts().for_others, word) for word in words_in_name(path))


def words_in_name(path: str) -> list[str]:
    return re.split(r"[-_. ]", _stem(path))


def _launchers(folder: str, variables: Mapping[str, str]) -> Iterator[Script]:
    table = layouts()
    names = [name for name in names_in(folder) if name.lower().endswith((".sh", ".bat", ".cmd"))]
    for name in [name for name in names if not re.fullmatch(table.never_launchers, _stem(name))][
        :_MOST_SCRIPTS
    ]:
        from cudadoctor.discover.environment.launchers import read_launcher

        script = read_launcher(os.path.join(folder, name), variables)
        entries = (os.path.basename(start.script or "") for start in script.starts)
        if re.fullmatch(table.launchers, _stem(name)):
            is_launcher = bool(script.starts or script.activated)
        else:
            is_own = any(Path(prefix).is_relative_to(folder) for prefix in _named_by(script))
            is_launcher = is_own and any(re.fullmatch(table.entry_scripts, entry) for entry in entries)
        if is_launcher:
            yield script


def _rank(script: Script) -> tuple[bool, bool, list[bool], int]:
    stem = _stem(script.path)
    misses = [not re.fullmatch(pattern, stem) for pattern in layouts().preferred_launchers]
    return (
        not script.path.lower().endswith(_OWN_SCRIPTS),
        is_for_other_machines(script.path),
        misses,
        len(stem),
    )


def _named_by(script: Script) -> list[str]:
    """The environments that it starts or activates. A system's Python belongs to no application."""
    prefixes = [*(prefix_of(start.python) for start in script.starts if start.python), *script.activated]
    return [
        prefix
        for prefix in prefixes
        if Path(prefix).is_relative_to(os.path.dirname(script.path))
        or any(matching(prefix, mark) for mark in ("pyvenv.cfg", "conda-meta", "python*._pth"))
    ]


def _names(script: Script, prefix: str) -> bool:
    return any(_is_same(prefix, named) for named in _named_by(script))


def _is_environment(prefix: str) -> bool:
    """A link to a Python that is gone counts, so that the user is told so."""
    return any(os.path.lexists(os.path.join(prefix, name)) for name in _INTERPRETERS)


def _first_with_signs(entries: Iterable[T], folder: str) -> T | None:
    for entry in entries:
        if all(os.path.exists(os.path.join(folder, sign)) for sign in entry.signs):
            return entry
    return None


def _parents(path: str, count: int) -> Iterator[str]:
    """The folders above it, up to one that holds all manner of things, or that any user may write in."""
    for parent in list(Path(path).parents)[:-1][:count]:
        if _is_same(str(parent), os.path.expanduser("~")) or _is_shared(parent):
            return
        yield str(parent)


def _is_shared(folder: Path) -> bool:
    return not os.path.isdir(folder) or bool(folder.stat().st_mode & stat.S_ISVTX)


def _identity(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _is_same(first: str, second: str) -> bool:
    return _identity(first) == _identity(second)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].lower()
