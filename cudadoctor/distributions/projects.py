"""A package change as the command of the tool whose lock file governs the environment."""

from __future__ import annotations

from cudadoctor.model.facts.environment import Project
from cudadoctor.model.plans import PackageChange


def project_command(change: PackageChange, project: Project) -> tuple[str, ...]:
    words = [project.tool, "remove" if change.action == "remove" else "add"]
    if project.tool == "pixi" and change.manager == "pip":
        words.append("--pypi")
    if change.index and project.tool in ("uv", "pixi"):
        words += ["--index", change.index]
    return (*words, *change.requirements)
