"""Ask the index what a plan would move, and which releases there are. Nothing is downloaded or changed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace
from uv import find_uv_bin

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.installers.change import backend_for
from cudadoctor.apply.installers.constraints import resolve_minimal
from cudadoctor.apply.installers.releases import Release
from cudadoctor.apply.installers.uv import UvBackend
from cudadoctor.apply.installers.uv_for_pip import UvForPip
from cudadoctor.apply.system.failures import InstallerError, RepairError, stop_if_disk_is_full
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import command_for
from cudadoctor.model.facts import Facts
from cudadoctor.model.plans import PackageChange, Plan, VersionChange


class NoIndexError(RepairError):
    """The index could not be asked, so nothing is known about the request."""


@dataclass
class Resolver:
    facts: Facts
    workspace: Workspace
    image: bool

    def resolved(self, plan: Plan) -> Plan:
        """With every move of each step. Raises RepairError where a step cannot be met."""
        steps, earlier = [], list[VersionChange]()
        for step in plan.steps:
            if step.packages and step.safety != "manual":
                change = self.resolve(step.packages, earlier)
                earlier += change.resolved or ()
                displaces = any(move.displaces for move in change.resolved or ())
                step = replace(step, packages=change, safety="unsafe" if displaces else step.safety)
            steps.append(step)
        return replace(plan, steps=tuple(steps))

    def resolve(self, change: PackageChange, earlier: Sequence[VersionChange] = ()) -> PackageChange:
        """`earlier` are the moves of the steps before it, which have not been made yet."""
        removed = {move.name for move in earlier if not move.new}
        with self._backend(change, removed) as backend:
            moves = resolve_minimal(backend, self.facts)
            if change.action == "install":
                arrived = {(move.name, move.new) for move in earlier}
                moves = tuple(move for move in moves if (move.name, move.new) not in arrived)
            size = backend.download_size(moves) if any(move.new for move in moves) else 0
        return replace(change, resolved=moves, download=size)

    def release(self, requirement: str, change: PackageChange, *options: str) -> Release | None:
        """The newest that meets the requirement, unless uv's options say otherwise. None for conda."""
        return next(iter(self.releases([requirement], change, *options)), None)

    def releases(self, requirements: Sequence[str], change: PackageChange, *options: str) -> list[Release]:
        """Empty where one of them has no wheel."""
        try:
            with self._backend(change, ()) as backend:
                return backend.releases(requirements, *options) if isinstance(backend, UvBackend) else []
        except InstallerError:
            return []

    def compile(self, requirements: Sequence[str], constraints: Sequence[str], *options: str) -> str:
        """Pinned requirements for the whole set, without regard to what is installed."""
        with self._backend(PackageChange("pip", "install", ()), ()) as backend:
            return (
                backend.compile(requirements, constraints, *options) if isinstance(backend, UvBackend) else ""
            )

    def command(self, change: PackageChange) -> tuple[str, ...] | None:
        return command_for(change, self.facts.environment)

    @contextmanager
    def _backend(self, change: PackageChange, removed: Collection[str]) -> Iterator[InstallerBackend]:
        backend = backend_for(change, self.facts.environment, self.workspace, image=self.image)
        if change.manager == "pip":
            backend.installed = [package for package in backend.installed if package.name not in removed]
            # The user's own uv may be too old to write the lock file that tells dates and sizes.
            resolver = UvBackend if isinstance(backend, UvBackend) else UvForPip
            launcher = (find_uv_bin(),)
            backend = resolver(
                change, backend.environment, self.workspace, launcher, backend.installed, not self.image
            )
        lock = self.workspace.prefix / ".lock"
        had_lock = lock.exists()
        try:
            yield backend
        except InstallerError as error:
            stop_if_disk_is_full(error)
            if backend.lacks_index(error):
                raise NoIndexError(str(error)) from error
            raise
        finally:
            if not had_lock:
                lock.unlink(missing_ok=True)  # even a dry run of uv leaves it
