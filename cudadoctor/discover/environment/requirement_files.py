"""Which requirements files an application and its plug-ins have, and what their lines ask for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from cudadoctor.discover.environment.applications import layouts, program_in, words_in_name
from cudadoctor.distributions.locks.requirements import parsed
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.distributions.user_files import Line, lines_of, read_user_text, with_includes
from cudadoctor.errors import DoctorError
from cudadoctor.files import names_in, size_of
from cudadoctor.model.facts.environment import Application, Environment
from cudadoctor.model.tables.applications import Program

_MOST_BYTES = 4 << 20
_PYPI = r"https://pypi\.(?:python\.)?org/"
_OWN_INDEX = re.compile(rf"(?:-i|--index-url)[ =]*['\"]?(?!{_PYPI})[^ ='\"]")
_ADDRESS = re.compile(r"(?:(?:-e|--editable)[ =]*)?([\w+]+://[^\s;]+)\s*(;.*)?")


class Owner(NamedTuple):
    name: str
    is_plug_in: bool
    files: Sequence[str]  # the usual one first, and then its variants for other machines


class Wanted(NamedTuple):
    line: Line
    dependency: Dependency | None  # None for an address that names no package
    address: str | None
    other_index: str | None  # that takes the place of the user's own
    is_optional: bool
    further: Sequence[str] = ()  # the indexes and pages of links that its file adds to the user's own


class _WebUiSettings(msgspec.Struct):
    disabled_extensions: tuple[str, ...] = ()
    disable_all_extensions: str = "none"


def owners_in(application: Application) -> Iterator[Owner]:
    """The application, and each of its plug-ins that is switched on."""
    code, program = application.code, program_in(application.code)
    yield Owner(application.name, False, _files(code, program.requirements))
    settings = _WebUiSettings()
    with suppress(msgspec.MsgspecError):
        settings = msgspec.json.decode(_text(os.path.join(code, "config.json")), type=_WebUiSettings)
    enabled = _enabled_names(code, program)
    for folder in program.plug_ins if settings.disable_all_extensions == "none" else ():
        for name in names_in(os.path.join(code, folder)):
            is_off = re.fullmatch(layouts().disabled_plug_ins, name) or name in settings.disabled_extensions
            if not is_off and (enabled is None or name in enabled):
                files = _files(os.path.join(code, folder, name), ["requirements.txt"])
                yield Owner(f"{folder}/{name}", True, files)


def wanted_in(path: str, environment: Environment) -> Iterator[Wanted]:
    """What the file, with those that it includes, asks for on this platform. Bad lines are passed over."""
    lines: list[tuple[Line, bool]] = []
    optional = {path: _optional_lines(path)}
    seen: set[str] = set()
    for own in lines_of(path, _text(path)):
        with suppress(DoctorError):
            for line in with_includes([own], seen):
                if line.file not in optional:
                    optional[line.file] = _optional_lines(line.file)
                lines.append((line, own.number in optional[path] or line.number in optional[line.file]))
    index = next((line.index_address for line, _ in lines if _OWN_INDEX.match(line.text)), None)
    sources = (line.index_address or line.links_address or "" for line, _ in lines)
    further = [source for source in sources if source and not re.match(_PYPI, source)]
    for line, is_optional in lines:
        dependency, address = _dependency(line), _ADDRESS.fullmatch(line.text)
        # pip ignores an index after a requirement, but the author has said where the package is.
        beside = re.search(r"\s(?:-[if]|--(?:extra-)?index-url|--find-links)[ =]+(\S+)", line.text)
        if dependency and dependency.applies(environment):
            other_index = beside[1] if beside else index
            yield Wanted(line, dependency, dependency.address, other_index, is_optional, further)
        elif not dependency and address and Dependency(f"any{address[2] or ''}").applies(environment):
            yield Wanted(line, None, address[1], None, is_optional)


def _dependency(line: Line) -> Dependency | None:
    with suppress(DoctorError):
        requirement = parsed(line._replace(text=re.split(r"\s-[if]\s", line.text)[0]))
        return Dependency(str(requirement)) if requirement else None
    return None


def _files(folder: str, names: Sequence[str]) -> list[str]:
    paths = [os.path.normpath(os.path.join(folder, name)) for name in names]
    usual = next(filter(os.path.isfile, paths), None)
    place = os.path.dirname(usual or paths[-1])
    machines = f"{layouts().for_nvidia}|{layouts().for_others}"
    variants = [
        os.path.join(place, name)
        for name in names_in(place)
        if re.fullmatch(r"(?i)requirements[-_.].+\.txt", name)
        and any(re.fullmatch(machines, word) for word in words_in_name(name))
    ]
    return [usual, *variants] if usual else variants


def _enabled_names(code: str, program: Program) -> set[str] | None:
    if not program.enabled_in:
        return None
    text = re.sub("#.*", "", "\n".join(_text(os.path.join(code, name)) for name in program.enabled_in))
    lists = re.findall(r"--extensions((?:\s+\w\S*)+)|default_extensions:(.*(?:\n\s*-\s.*)*)", text)
    return {name for found in lists for name in re.findall(r"\w[\w.-]*", " ".join(found))}


def _optional_lines(path: str) -> set[int]:
    """The lines that their own comment calls optional, or the heading above them."""
    numbers, is_optional, in_heading = set(), False, False
    for number, line in enumerate(_text(path).split("\n"), 1):
        content, _, comment = (part.strip() for part in line.partition("#"))
        if not content and line[:1].isspace():  # such as pip-compile's `# via pytest`
            continue
        says_so = bool(re.search(layouts().optional, comment, re.IGNORECASE))
        if content:
            numbers |= {number} if is_optional or (says_so and "egg=" not in comment) else set()
        elif (
            says_so
            or (" " in comment and not in_heading)
            or re.match(r"(?i)required|core|essential", comment)
        ):
            is_optional = says_so  # a single word is more likely a requirement that was commented out
        in_heading = bool(comment and not content)
    return numbers


def _text(path: str) -> str:
    with suppress(DoctorError):
        if os.path.isfile(path) and (size_of(path) or 0) <= _MOST_BYTES:
            return read_user_text(path)
    return ""
