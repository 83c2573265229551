"""Which ways of building matter in this environment, and how much."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.errors import DoctorError
from cudadoctor.files import groups_in_file, matching
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import came_as_dependency, gpu_frameworks
from cudadoctor.model.facts.toolchains import Toolchain
from cudadoctor.model.tables.toolchains import InFile, Recipe, ToolchainTable
from cudadoctor.model.values import Severity


class WantedBuild(NamedTuple):
    recipe: Recipe
    installed: InstalledFramework | None
    toolchain: Toolchain  # before anything is looked for


def wanted_builds(
    installed: Sequence[InstalledFramework], facts: Facts, table: ToolchainTable
) -> Iterator[WantedBuild]:
    if facts.environment.platform not in ("linux", "win32"):
        if "extensions" in facts.purposes:
            raise DoctorError("--for extensions examines builds on Linux and Windows only")
        return
    by_name, is_served = {entry.framework.name: entry for entry in installed}, False
    for recipe in table.recipes:
        if recipe.asked_by and recipe.asked_by not in facts.purposes:
            continue
        if recipe.framework is None:
            is_note = is_served and not any(name in by_name for name in recipe.counts_beside)
            severity: Severity = "info" if is_note else "error"
            yield WantedBuild(
                recipe, None, Toolchain(recipe.name, recipe.title, recipe.activity, None, severity, severity)
            )
        elif (entry := by_name.get(recipe.framework)) and (toolchain := _of_framework(recipe, entry, facts)):
            is_served = is_served or bool(recipe.asked_by)
            yield WantedBuild(recipe, entry, toolchain)


def found_in(place: InFile, installed: InstalledFramework) -> list[str] | None:
    return groups_in_file(os.path.join(installed.folder, place.file), place.pattern)


def _of_framework(recipe: Recipe, installed: InstalledFramework, facts: Facts) -> Toolchain | None:
    framework = installed.framework
    base = facts.framework(framework.extends) or framework
    if base.backend != "cuda" or (recipe.only_if and found_in(recipe.only_if, installed) is None):
        return None
    severity, file_severity = recipe.severity, recipe.file_severity
    if recipe.asked_by or framework.name in facts.check_for:
        severity = file_severity = "error"
    elif any(matching(installed.folder, pattern) for pattern in recipe.prebuilt):
        return None
    elif framework.name not in gpu_frameworks(facts) or (
        recipe.search and came_as_dependency(framework, facts)
    ):
        severity = file_severity = "info"
    return Toolchain(
        name=recipe.name,
        title=framework.label,
        activity=recipe.activity,
        framework=framework.name,
        severity=severity,
        file_severity=file_severity,
        uses_nvcc=recipe.search is not None,
        cuda=base.cuda,
    )
