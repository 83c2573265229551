"""The installed packages: who owns which file, and who depends on whom."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.distributions.metadata import Distribution, conda_packages, pip_packages
from cudadoctor.files import read_text, size_of
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.tables.cuda import CudaTables

_DEPENDENCY = re.compile(r"\s*([\w.-]+)\s*(?:\[([^\]]*)\])?")
_EXTRA = re.compile(r"""extra *== *['"]([^'"]+)""")


class Dependency(NamedTuple):
    name: str
    extras: tuple[str, ...]
    only_with: str | None  # the extra of the dependent package that asks for it
    text: str


class InstalledPackages:
    def __init__(self, environment: Environment, tables: CudaTables) -> None:
        self.tables = tables
        conda = list(conda_packages(os.path.realpath(environment.prefix)))
        pip = [
            installed
            for folder in environment.sys_path
            for installed in pip_packages(folder, tables.wheels_only)
        ]
        self.installed = [*_outside_conda(pip, conda), *conda]
        self._by_name: dict[str, Distribution] = {}
        for installed in reversed(self.installed):
            self._by_name[canonical(installed.package.name)] = installed
        for installed in conda:
            if installed.twin:
                self._by_name.setdefault(installed.twin.package.name, installed)
        self._link_dependents()
        self.owners: dict[str, list[Distribution]] = defaultdict(list)
        for installed in self.installed:
            for path in installed.files:
                self.owners[path].append(installed)

    def named(self, name: str) -> Distribution | None:
        """The one that Python would find."""
        return self._by_name.get(canonical(name))

    def owner(self, path: str) -> Distribution | None:
        """Of several that record the file, the one whose content is on disk."""
        owners = self.owners.get(path) or self.owners.get(os.path.realpath(path), [])
        if len(owners) < 2:
            return next(iter(owners), None)
        # A small file can be of one size in both builds; their other files then tell.
        size = size_of(path)
        return max(owners, key=lambda o: (path in o.files and o.files[path].size == size, o.share_on_disk()))

    def is_infrastructure(self, installed: Distribution) -> bool:
        return bool(re.match(self.tables.infrastructure, installed.package.name))

    def _link_dependents(self) -> None:
        """A metapackage's extras count as the dependencies of whoever asks for them."""
        dependents: dict[Distribution, list[str]] = defaultdict(list)
        for installed in self.installed:
            for needed in self._needed_by(installed, (), set()):
                dependents[needed].append(installed.package.name)
        for installed, names in dependents.items():
            installed.package = replace(installed.package, required_by=tuple(dict.fromkeys(names)))

    def _needed_by(
        self, installed: Distribution, extras: tuple[str, ...], seen: set[str]
    ) -> Iterator[Distribution]:
        for dependency in dependencies(installed.requires):
            wanted = dependency.only_with in extras if extras else dependency.only_with is None
            if wanted and dependency.text not in seen and (needed := self.named(dependency.name)):
                seen.add(dependency.text)
                yield needed
                if dependency.extras:
                    yield from self._needed_by(needed, dependency.extras, seen)


def dependencies(requires: tuple[str, ...]) -> Iterator[Dependency]:
    """Parsed by pattern: `packaging` would take a second over a large environment."""
    for text in requires:
        if match := _DEPENDENCY.match(text):
            extras = tuple(canonical(extra.strip()) for extra in match[2].split(",")) if match[2] else ()
            extra = _EXTRA.search(text)
            yield Dependency(canonical(match[1]), extras, canonical(extra[1]) if extra else None, text)


def _outside_conda(pip: list[Distribution], conda: list[Distribution]) -> Iterator[Distribution]:
    """The dist-info inside a conda package is no package of its own, unless pip has written over it."""
    holders = {folder: package for package in conda for folder in package.dist_infos}
    for installed in pip:
        holder = holders.get(installed.record)
        installer = (read_text(os.path.join(installed.record, "INSTALLER")) or "") if holder else ""
        if holder and (
            installer.strip() not in ("pip", "uv") or len(installer) == holder.dist_infos[installed.record]
        ):
            holder.twin = installed
        else:
            yield installed
