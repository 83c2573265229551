"""A package change as the command line of the installer that owns the environment."""

from __future__ import annotations

from cudadoctor.distributions.conda_words import conda_words
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.plans import PackageChange


def command_for(
    change: PackageChange, environment: Environment, cuda_version: str | None = None
) -> tuple[str, ...] | None:
    """None where the environment has no such installer. `cuda_version` is that of conda's own package."""
    installer = environment.conda if change.manager == "conda" else environment.pip
    if installer is None:
        return None
    if change.manager == "conda":
        words = conda_words(change, environment, frozen=not change.moves, cuda_version=cuda_version)
    elif installer.name == "uv":
        words = (*_uv_words(change, environment.python), *change.requirements)
    else:
        words = (*_pip_words(change), *change.requirements)
    return (*installer.command, *map(without_credentials, words))


def _uv_words(change: PackageChange, python: str) -> tuple[str, ...]:
    words = {
        "remove": ("uninstall",),
        "reinstall": ("install", "--no-deps", "--reinstall"),
        "install": ("install", *(f"--reinstall-package={name}" for name in _unnamed_builds(change))),
    }[change.action]
    return ("pip", *words, "--python", python, *(("--index", change.index) if change.index else ()))


def _pip_words(change: PackageChange) -> tuple[str, ...]:
    words = {
        "remove": ("uninstall", "--yes"),
        "reinstall": ("install", "--no-deps", "--force-reinstall"),
        "install": ("install", "--force-reinstall") if _unnamed_builds(change) else ("install",),
    }[change.action]
    return (*words, *(("--index-url", change.index) if change.index else ()))


def _unnamed_builds(change: PackageChange) -> list[str]:
    """Where only the index tells the wanted build from the installed one, an installer would do nothing."""
    if change.action != "install" or not change.index:
        return []
    from packaging.requirements import Requirement

    unmarked = (r for r in map(Requirement, change.requirements) if "+" not in str(r.specifier))
    return [r.name for r in unmarked if canonical(r.name) in change.moves]
