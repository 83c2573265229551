"""The packages on disk at this moment, as their installers recorded them."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Manager, canonical


@dataclass(frozen=True)
class Installed:
    manager: Manager
    name: str
    version: str  # for conda, followed by the build string
    record: Path  # the list of its files

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}"

    def files(self) -> set[str]:
        """Empty where the list is gone, or was cut short by a killed installer."""
        if self.manager == "pip":
            return set(self.digests())
        with suppress(OSError, ValueError, KeyError):
            prefix = self.record.parent.parent
            return {str(self.record), *paths_under(prefix, json.loads(self.record.read_bytes())["files"])}
        return set()

    def recorded_names(self) -> list[str]:
        """A pip package's files, relative to its site folder."""
        return [row[0] for row in self._rows()]

    def digests(self) -> dict[str, tuple[str, str]]:
        """A pip package's files, each with its hash and size as RECORD writes them."""
        rows = self._rows()
        paths = paths_under(self.record.parent.parent, (row[0] for row in rows))
        return {path: (row[1], row[2]) for path, row in zip(paths, rows, strict=True)}

    def _rows(self) -> list[list[str]]:
        with suppress(OSError, csv.Error):
            return [[*row, "", ""] for row in csv.reader(_lines(self.record)) if row]
        return []

    def requirements(self) -> Iterator[Requirement]:
        for line in takewhile(str.strip, _lines(self.record.with_name("METADATA"))):
            if line.startswith("Requires-Dist:"):
                with suppress(InvalidRequirement):
                    yield Requirement(line.partition(":")[2].strip())

    @property
    def came_from_conda(self) -> bool:
        return _lines(self.record.with_name("INSTALLER"))[:1] == ["conda"]


def sites_of(environment: Environment) -> list[str]:
    folders = [*environment.site_packages, *filter(None, [environment.user_site])]
    return list(dict.fromkeys(map(os.path.realpath, folders)))


def installed_packages(prefix: Path, sites: Iterable[str]) -> list[Installed]:
    return [*(package for site in sites for package in pip_packages(Path(site))), *_conda_packages(prefix)]


def pip_packages(site: Path) -> Iterator[Installed]:
    for folder in sorted(site.glob("[!~.]*.*-info")):
        name, version, *_ = [*folder.stem.split("-"), ""]
        yield Installed("pip", canonical(name), normal_version(version), folder / "RECORD")


def _conda_packages(prefix: Path) -> Iterator[Installed]:
    for record in sorted(prefix.glob("conda-meta/*-*-*.json")):
        name, version, build = record.stem.rsplit("-", 2)
        yield Installed("conda", name, f"{version} {build}", record)


def normal_version(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        return text


def paths_under(folder: Path | str, names: Iterable[str]) -> Iterator[str]:
    return (os.path.normpath(f"{folder}{os.sep}{name}") for name in names)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape").split("\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
