"""A library's or a tool's version, from its own bytes or from a child process. No other code asks for one.

A library has to be loaded to answer, which runs its code. So none is asked under --quick, and one whose
call starts the driver is asked only where the driver has been started already, which is never under --build.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from cudadoctor.binaries.elf import exported_data
from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.libraries.copies import Copies
from cudadoctor.discover.probing import Prober, VersionReply
from cudadoctor.files import groups_in_file
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.values import release

_SECONDS = 20
_TOOL_VERSION = re.compile(r", V(\d+\.\d+\.\d+)|^\S*g?cc\b.*\) (\d+\.\d+\.\d+)", re.MULTILINE)


class LibraryAnswer(NamedTuple):
    version: str | None = None
    error: str | None = None  # why it would not load


class VersionQuery:
    def __init__(
        self,
        patient: Patient,
        copies: Copies,
        prober: Prober,
        *,
        quick: bool,
        driver_started: Callable[[], bool],
    ) -> None:
        self._patient, self._copies, self._prober = patient, copies, prober
        self.quick, self._driver_started = quick, driver_started
        self.describe = cache(self._describe)
        self.ask_library = cache(self._ask_library)

    def library_version(self, copy: LocatedFile) -> str | None:
        """The copy's version. Finding it can cost a process, so ask only about the copies that are used."""
        component = self._copies.component_of(copy.name)
        if copy.version or component is None:
            return copy.version
        embedded = _embedded_version(copy.path, component, self._copies.binaries)
        return embedded or self.ask_library(copy.path).version

    def _describe(self, path: str) -> LocatedFile:
        """The copy as `Copies.describe` gives it, but a tool of unknown version is run."""
        copy = self._copies.describe(path)
        component = self._copies.component_of(copy.name)
        if copy.version or not (component and component.kind == "tool"):
            return copy
        return self._copies.describe(path, self._tool_version(path))

    def _tool_version(self, path: str) -> str | None:
        try:
            output = self._prober.runner.run([path, "--version"], self._patient.variables, _SECONDS).output
        except OSError:
            return None
        match = _TOOL_VERSION.search(output)
        return match and (match[1] or match[2])

    def _ask_library(self, path: str, extra_folders: tuple[str, ...] = ()) -> LibraryAnswer:
        """The answer of its version call. `extra_folders` supply what a framework would load first."""
        component = self._copies.component_of(os.path.basename(path))
        if self.quick or not (component and component.version_call):
            return LibraryAnswer()
        if component.version_call_starts_driver and not self._driver_started():
            return LibraryAnswer()
        variables = self._patient.variables
        if extra_folders:
            folders = [*self._patient.path_entries("LD_LIBRARY_PATH"), *extra_folders]
            variables = variables | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}
        python, call = self._patient.environment.python, component.version_call
        answer = self._prober.ask("version", VersionReply, python, variables, _SECONDS, path=path, call=call)
        return LibraryAnswer(answer.reply.version, answer.failure)


def _embedded_version(path: str, component: Component, binaries: BinaryReader) -> str | None:
    """The version in the library's bytes, where rules/cuda/components.yaml says that it stands."""
    if component.version_symbol:
        exported = " ".join(binaries.exports(path))
        versions = [".".join(numbers) for numbers in re.findall(component.version_symbol, exported)]
        return max(versions, key=release, default=None)
    if component.version_text:
        groups = groups_in_file(path, component.version_text)
        return groups[0] if groups else None
    interface = path.rpartition(".")[2]
    for part, variable in component.version_variable.items():
        if part.endswith(f".{interface}"):
            data = exported_data(os.path.join(os.path.dirname(path), part), variable, 3)
            return ".".join(map(str, reversed(data))) or None
    return None
