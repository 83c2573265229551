"""Resolve a change so that as few healthy packages move as can be.

An install is first resolved with every package held that the plan does not move. If that cannot be met, it is
resolved again with only the protected packages held, and the plan shows the further moves.
A result that replaces a protected package is refused, whatever the installer made of the pins.

To protect another kind of package, add it to `_protected`, with the reason that the user is shown.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.system.failures import InstallerError, RepairError
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.values import satisfies


def resolve_minimal(backend: InstallerBackend, facts: Facts) -> tuple[VersionChange, ...]:
    protected = _protected(backend, facts)
    if backend.change.action != "install":
        moves = backend.resolve([], [])
    else:
        others = {package.name for package in backend.installed} - set(backend.change.moves)
        try:
            moves = _with_dependents(backend, others | protected.keys())
        except InstallerError as error:
            if backend.lacks_index(error):
                raise
            moves = _with_dependents(backend, protected.keys())
    for move in moves:
        only_reinstalls = backend.change.action == "reinstall" and not move.displaces
        if move.old and move.name in protected and not only_reinstalls:
            raise RepairError(f"the change would replace {move.name} {move.old}, {protected[move.name]}")
    return moves


def as_resolved(backend: InstallerBackend, facts: Facts) -> tuple[VersionChange, ...]:
    """The moves that were shown, if they can still be made just so. conda has to solve again."""
    shown = backend.change.resolved
    assert shown is not None, "only a resolved change is applied"
    if backend.change.manager == "conda":
        moves = resolve_minimal(backend, facts)
    else:
        moves = tuple(backend.move(move.name, move.new) for move in shown)
    # An earlier step may have brought a package that this one would have.
    wanted = {(move.name, move.new) for move in shown}
    surprises = [move.name for move in moves if (move.name, move.new) not in wanted]
    if surprises:
        raise RepairError(f"the installer would now also move {', '.join(surprises)}, which was not shown")
    return moves


def _protected(backend: InstallerBackend, facts: Facts) -> dict[str, str]:
    """The packages that no resolver may move, each with the reason."""
    manager = backend.change.manager
    protected = {}
    if backend.change.action == "install":
        kept = base_packages(facts) if backend.change.moves else {f.package.name for f in facts.frameworks}
        kept.update(backend.change.kept)
        for name in kept.intersection(backend.versions).difference(backend.change.moves):
            protected[name] = "which the plan keeps"
    if manager == "pip":
        for distribution in backend.installed:
            if distribution.came_from_conda:
                protected[distribution.name] = "which belongs to conda"
    for package in facts.packages:
        if package.manager == manager and package.irreplaceable:
            protected[package.name] = f"which could not be had again: {package.irreplaceable}"
    return protected


def _with_dependents(backend: InstallerBackend, held: Collection[str]) -> tuple[VersionChange, ...]:
    """The moves that break no installed package. pip and uv disregard one unless it is asked for too."""
    held_packages = [package for package in backend.installed if package.name in held]
    dependents: list[str] = []
    while True:
        moves = backend.resolve(held_packages, dependents)
        broken = _broken_dependents(backend, moves) - set(dependents)
        if not broken:
            return moves
        dependents += sorted(broken)


def _broken_dependents(backend: InstallerBackend, moves: Sequence[VersionChange]) -> set[str]:
    """The packages that stay, and whose requirement on a moving one is met now but would not be."""
    if backend.change.manager == "conda" or not any(move.displaces for move in moves):
        return set()
    moving = {move.name: move for move in moves}
    broken = set()
    for package in backend.installed:
        if package.name in moving:
            continue
        for dependency in map(Dependency, package.requires):
            move = moving.get(dependency.name)
            if not (move and move.old and dependency.applies(backend.environment)):
                continue
            if satisfies(move.old, dependency.specifier) and not satisfies(move.new, dependency.specifier):
                broken.add(package.name)
    return broken
