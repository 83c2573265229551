"""The working GPU packages of an environment, which `resolve` leaves as they are."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import parse_version, satisfies


@dataclass(frozen=True)
class Kept:
    by_name: Mapping[str, Package] = field(
        default_factory=dict
    )  # the name is the one that a wheel would require
    followers: Sequence[str] = ()  # the installed add-ons of a framework that moves

    def as_requirements(self, folder: Path) -> list[str]:
        """Write a wheel with only the metadata of each. No index need have the build that is installed."""
        folder.mkdir(exist_ok=True)
        lines = []
        for name, package in self.by_name.items():
            version = parse_version(package.version) or "0"
            stem = f"{name.replace('-', '_')}-{version}"
            needs = [
                need
                for need in map(Dependency, package.requires)
                if package.manager == "pip" and self._allows(need)
            ]
            fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            fields += [
                f"Provides-Extra: {extra}" for extra in {extra for need in needs for extra in need.only_with}
            ]
            fields += [f"Requires-Dist: {need.text}" for need in needs]
            path = folder / f"{stem}-py3-none-any.whl"
            with zipfile.ZipFile(path, "w") as wheel:
                wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(fields) + "\n")
            lines.append(f"{name} @ {path.as_uri()}")
        return lines

    def _allows(self, need: Dependency) -> bool:
        """Whether to pass it on. A bound that the environment already breaks would leave no set at all."""
        other = self.by_name.get(need.name)
        return other is None or satisfies(other.version, need.specifier)


def kept_in(here: Diagnosis, requirements: Sequence[str], tables: CudaTables) -> Kept:
    """All but the builds that do not fit or are asked for in another version, and what they bring."""
    facts = here.facts
    asked = [wanted for wanted in map(Dependency, requirements) if wanted.applies(facts.environment)]
    parts = {framework.name: _parts(framework, facts, tables) for framework in facts.frameworks}
    goals = (goal for finding in here.findings if finding.severity == "error" for goal in finding.goals)
    loose = {goal.of for goal in goals if goal.goal == "use_build"}
    for framework in facts.frameworks:
        if framework.backend == "cpu" or _asks_for_another(asked, parts[framework.name]):
            loose.add(framework.name)
    leaving = {name for framework in parts if framework in loose for name in parts[framework]}

    kept: dict[str, Package] = {}
    followers = []
    for framework in facts.frameworks:
        package = framework.package
        came_along = framework.role == "incidental" and leaving.intersection(package.required_by)
        if framework.extends and framework.extends in loose:
            is_on_the_index = package.manager == "pip" and not (package.irreplaceable or package.off_index)
            followers += [package.name] if is_on_the_index else []
        elif framework.name not in loose and not came_along:
            kept |= parts[framework.name]

    wheels = [
        package
        for package in facts.packages
        if package.manager == "pip" and tables.is_infrastructure(package.name)
    ]
    for _ in range(2):  # CUDA's metapackage can stand in between
        leaving |= {wheel.name for wheel in wheels if leaving.intersection(wheel.required_by)}
    for wheel in wheels if kept else ():
        if wheel.name not in leaving and not _asks_for_another(asked, {wheel.name: wheel}):
            kept.setdefault(wheel.name, wheel)
    return Kept(kept, followers)


def _parts(framework: Framework, facts: Facts, tables: CudaTables) -> dict[str, Package]:
    spec, own = tables.framework(framework.name), framework.package
    name = written_name(spec.packages[0]) if spec and own.manager == "conda" else own.name
    wheels = filter(None, (facts.package(variant, "pip") for variant in framework.variants))
    return {wheel.name: wheel for wheel in wheels} | {name: own}


def _asks_for_another(asked: Sequence[Dependency], packages: Mapping[str, Package]) -> bool:
    named = (wanted for wanted in asked if wanted.name in packages)
    return any(
        "@" in wanted.text or not satisfies(packages[wanted.name].version, wanted.specifier)
        for wanted in named
    )
