"""Resolve a change so that as few healthy packages move as can be."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.system.failures import InstallerError, RepairError
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import VersionChange
from cudadoctor.model.values import satisfies


def resolve_minimal(backend: InstallerBackend, facts: Facts) -> tuple[VersionChange, ...]:
    """First with everything held that the plan does not move; then only with what must never move."""
    fixed = _fixed(backend, facts)
    if backend.change.action != "install":
        moves = backend.resolve([], [])
    else:
        others = {package.name for package in backend.installed} - set(backend.change.moves)
        try:
            moves = _with_dependents(backend, others | fixed.keys())
        except InstallerError:
            moves = _with_dependents(backend, fixed.keys())
    for move in moves:
        if move.old and move.name in fixed and (move.displaces or backend.change.action != "reinstall"):
            raise RepairError(f"the change would replace {move.name} {move.old}, {fixed[move.name]}")
    return moves


def unplanned(backend: InstallerBackend, moves: Sequence[VersionChange]) -> tuple[VersionChange, ...]:
    """The moves of installed packages that the plan did not announce."""
    announced = backend.change.moves + (
        backend.change.requirements if backend.change.action == "remove" else ()
    )
    return tuple(m for m in moves if m.displaces and canonical(m.name) not in map(canonical, announced))


def _fixed(backend: InstallerBackend, facts: Facts) -> dict[str, str]:
    """The packages that no resolver may move, each with the reason."""
    manager = backend.change.manager
    fixed: dict[str, str] = {}
    if backend.change.action == "install" and not backend.change.moves:
        names = (f.package.name for f in facts.frameworks if f.package.manager == manager)
        fixed |= dict.fromkeys(names, "which the plan keeps")
    if manager == "pip":
        fixed |= {p.name: "which belongs to conda" for p in backend.installed if p.came_from_conda}
    ours = (p for p in facts.packages if p.manager == manager)
    return fixed | {
        p.name: f"which could not be had again: {p.irreplaceable}" for p in ours if p.irreplaceable
    }


def _with_dependents(backend: InstallerBackend, held: Collection[str]) -> tuple[VersionChange, ...]:
    """pip and uv disregard what installed packages require, unless those are asked for too."""
    dependents: list[str] = []
    while True:
        moves = backend.resolve([p for p in backend.installed if p.name in held], dependents)
        stranded = sorted(set(_stranded(backend, moves)) - set(dependents))
        if not stranded:
            return moves
        dependents += stranded


def _stranded(backend: InstallerBackend, moves: Sequence[VersionChange]) -> Iterator[str]:
    """The packages that stay, and whose requirement on a moving one is met now but would not be."""
    moving = {move.name: move for move in moves}
    if backend.change.manager == "conda" or not any(move.displaces for move in moves):
        return
    for package in backend.installed:
        if package.name in moving:
            continue
        for dependency in map(Dependency, package.requires):
            move = moving.get(dependency.name)
            if not (move and move.old and dependency.applies(backend.environment)):
                continue
            if satisfies(move.old, dependency.specifier) and not satisfies(move.new, dependency.specifier):
                yield package.name
