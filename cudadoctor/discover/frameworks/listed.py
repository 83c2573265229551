"""Compare what an application and its plug-ins require with what is installed, and with the GPU stack."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from urllib.parse import urlsplit

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.applications import is_for_other_machines, layouts, read_folder
from cudadoctor.discover.environment.requirement_files import Owner, Wanted, owners_in, wanted_in
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import read_text
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.listed import ListedRequirement
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.values import release, satisfies, with_extras

Lines = Sequence[ListedRequirement]


def with_listed_requirements(facts: Facts, context: DiscoveryContext) -> Facts:
    """The facts with the lines of the application and of its plug-ins."""
    environment, comparison = facts.environment, _Comparison(facts, context)
    application = environment.application
    if application is None:
        # An application without a Python of its own runs in the one that has most of what it requires.
        folder = read_folder(os.getcwd(), context.patient.variables)
        application = replace(folder.application(environment.prefix), launcher=None, activates=True)
        lines = () if folder.prefixes else comparison.lines_of(next(owners_in(application)))
        if 2 * sum(bool(line.installed) for line in lines) <= len(lines):
            return facts
    lines = tuple(chain.from_iterable(map(comparison.lines_of, owners_in(application))))
    return replace(facts, environment=replace(environment, application=application), listed=lines)


class _Comparison:
    def __init__(self, facts: Facts, context: DiscoveryContext) -> None:
        self._environment, self._packages, self._tables = facts.environment, context.packages, context.tables
        in_use = gpu_frameworks(facts)
        self._stack = [
            framework
            for framework in facts.frameworks
            if framework.name in in_use and framework.role != "client" and framework.backend != "cpu"
        ]
        self._held = {name for each in self._stack for name in (each.package.name, *each.variants)}
        variants = ("|".join(spec.packages) for spec in context.tables.frameworks if spec.packages[1:])
        self._families = [re.compile(pattern) for pattern in (*layouts().interchangeable, *variants)]

    def lines_of(self, owner: Owner) -> Lines:
        """The lines of that one of its files from which the environment was most likely made."""
        files = {path: list(self._lines(owner, path)) for path in owner.files}
        names = {path: {line.name for line in lines} for path, lines in files.items()}
        # A file that repeats little of the first adds to that, and only its author knows for whom.
        usual = names[owner.files[0]] if owner.files else set()
        rivals = [path for path in files if 2 * len(names[path] & usual) >= len(usual)]
        has_cuda = any(framework.backend == "cuda" for framework in self._stack)

        def unlikeliness(path: str) -> tuple[int, ...]:
            installed = sum(bool(line.installed) for line in files[path])
            missing = sum(not (line.installed or line.optional) for line in files[path])
            return (
                (-installed, bool(missing), is_for_other_machines(path), missing) if has_cuda else (missing,)
            )

        return files[min(rivals, key=unlikeliness)] if rivals else ()

    def _lines(self, owner: Owner, path: str) -> Iterator[ListedRequirement]:
        for wanted in wanted_in(path, self._environment):
            dependency, source = wanted.dependency, wanted.address or wanted.other_index
            name, specifier = (dependency.name, dependency.specifier) if dependency else ("", "")
            installed = self._installed(wanted)
            # The standard library has replaced such a backport. CUDA's own wheels are judged as needs.
            if not installed and (name in sys.stdlib_module_names or self._tables.is_infrastructure(name)):
                continue
            asked = with_extras(name, dependency.extras) + specifier if dependency else wanted.address
            line = ListedRequirement(
                owner.name,
                wanted.line.file,
                wanted.line.number,
                with_public_addresses(asked or ""),
                name,
                specifier,
                of_plug_in=owner.is_plug_in,
                optional=wanted.is_optional,
                elsewhere=source and with_public_addresses(source),
                further=None if source else ", ".join(map(with_public_addresses, wanted.further)) or None,
            )
            yield self._against(installed, line, wanted) if installed else line

    def _against(self, installed: Distribution, line: ListedRequirement, wanted: Wanted) -> ListedRequirement:
        package = (installed.twin or installed).package
        if line.name != package.name:
            # Its install would overwrite the other's files, which matters only for a GPU build.
            met = not (line.name and package.name in self._held)
            return replace(line, installed=installed.package, met=met, specifier="")
        wheel = wanted.dependency and wanted.dependency.wheel_version
        bounds = f"=={wheel.partition('+')[0]}" if wheel else line.specifier
        met = satisfies(package.version, bounds)
        return replace(
            line,
            installed=installed.package,
            met=met,
            too_old=not met and not any(release(v) < release(package.version) for v in _some_within(bounds)),
            fights=self._harm(installed, bounds, met=met),
        )

    def _harm(self, installed: Distribution, bounds: str, *, met: bool) -> str | None:
        name = installed.name
        if not met and (name in self._held or (self._stack and self._tables.is_infrastructure(name))):
            return f"would replace {installed.package.label}"
        for framework in self._stack if bounds else ():
            for need in framework.requirements:
                is_vital = need.name == name and need.severity in ("error", "warning")
                if is_vital and not any(_some_within(f"{bounds},{need.specifier}")):
                    return f"would break {framework.label}, which needs {name}{need.specifier}"
        return None

    def _installed(self, wanted: Wanted) -> Distribution | None:
        if wanted.dependency is None:
            return self._from_address(wanted.address or "")
        name = wanted.dependency.name
        if own := self._packages.named(name):
            return own
        families = [family for family in self._families if family.fullmatch(name)]
        others = (each for each in self._packages.all for family in families if family.fullmatch(each.name))
        return next(others, None)

    def _from_address(self, address: str) -> Distribution | None:
        """What was installed from that repository or archive, or else bears one of the names in it."""
        path = re.split(r"\.git\b|@|/archive/", urlsplit(address).path)[0].rstrip("/")
        recorded = (each for text, each in self._origins if path and path.lower() in text)
        names = (*re.findall(r"egg=([\w.-]+)", address), path.rpartition("/")[2])
        return next(chain(recorded, filter(None, map(self._packages.named, map(canonical, names)))), None)

    @cached_property
    def _origins(self) -> list[tuple[str, Distribution]]:
        records = (
            (read_text(os.path.join(each.record, "direct_url.json")), each) for each in self._packages.all
        )
        return [(text.lower(), each) for text, each in records if text]


def _some_within(bounds: str) -> Iterator[str]:
    """Versions that meet the bounds. If any does, one at or just above a bound's own version does."""
    edges = ["0", *re.findall(r"\d+(?:\.\d+)*", bounds)]
    candidates = (version for edge in edges for version in (edge, f"{edge}.0.0.1"))
    exact = re.findall(r"==([\w.+]+)(?=,|$)", bounds)
    return (version for version in (*exact, *candidates) if satisfies(version, bounds))
