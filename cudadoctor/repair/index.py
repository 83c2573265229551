"""Ask the index what a change would move, and which releases there are. Nothing is changed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace
from uv import find_uv_bin

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.installers.change import backend_for
from cudadoctor.apply.installers.constraints import resolve_minimal
from cudadoctor.apply.installers.uv import IndexAccess, Release, UvBackend
from cudadoctor.apply.installers.uv_for_pip import UvForPip
from cudadoctor.apply.system.failures import InstallerError, RepairError, stop_if_disk_is_full
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Package

_ANY_WHEELS = PackageChange("pip", "install", ())
NO_WHEEL = re.compile(r"Wheels\s+are\s+required\s+for\s+`([\w.-]+)`")
_BUILD_FAILED = re.compile(r"Failed to (download and )?build|Build\s+failures|extra-build-dependencies")
_NO_SUCH_RELEASE = re.compile(r"No solution found when resolving dependencies")


class NoIndexError(Exception):
    """The index could not be asked, so nothing is known about the request."""


class PartlyAskedError(NoIndexError):
    """The indexes that answered cannot meet the request. They may still meet another."""


@dataclass
class Resolver:
    facts: Facts
    workspace: Workspace
    image: bool = False
    _asks_pip: bool = False  # uv cannot work under pip's settings, and pip can
    _has_tried_pip: bool = False
    _has_resolved: bool = False
    _access: IndexAccess = field(default_factory=IndexAccess)
    # By kind of package and index. Each question would wait for the same time-outs.
    _failures: dict[tuple[str, str | None], NoIndexError] = field(default_factory=dict)
    _releases: dict[tuple[str | None, ...], list[Release]] = field(default_factory=dict)

    @property
    def unanswered(self) -> str:
        """The indexes that failed or refused, and why. A search that finds nothing has not seen theirs."""
        return self._access.unanswered

    def resolve(self, change: PackageChange, earlier: Sequence[VersionChange] = ()) -> PackageChange:
        """The change with all its moves, after the `earlier` ones. Raises RepairError if it cannot be met."""
        if change.action != "remove" and (known := self._failures.get((change.manager, change.index))):
            raise known
        try:
            return self._with_sources(change, earlier)
        except NoIndexError as failure:
            installer, is_partial = self.facts.environment.pip, isinstance(failure, PartlyAskedError)
            # What is dead to uv may answer pip. Once is enough to tell, and each try waits for time-outs.
            if installer and installer.name == "pip" and not (is_partial and self._has_tried_pip):
                self._asks_pip = self._has_tried_pip = True
                with suppress(RepairError):
                    return self._with_moves(change, earlier)
                self._asks_pip = False
            if not is_partial:
                self._failures[change.manager, change.index] = failure
            raise

    def releases(self, requirements: Sequence[str], index: str | None, *options: str) -> list[Release]:
        """The newest release for each requirement, by uv's options. Empty where one has no wheel."""
        if ("pip", index) in self._failures:
            return []
        question = (index, *options, *requirements)
        if question not in self._releases:
            try:
                with self._backend(replace(_ANY_WHEELS, index=index)) as backend:
                    found = backend.releases(requirements, *options) if isinstance(backend, UvBackend) else []
            except (InstallerError, NoIndexError):
                found = []
            self._releases[question] = found
        return self._releases[question]

    def lacks_wheel(self, package: Package) -> bool:
        """Whether the index says that it has no wheel of this release."""
        if ("pip", None) in self._failures:
            return False
        try:
            with self._backend(_ANY_WHEELS) as backend:
                assert isinstance(backend, UvBackend)
                backend.releases([f"{package.name}=={package.version}"])
        except NoIndexError as failure:
            self._failures["pip", None] = failure
        except RepairError:
            return True
        return False

    def needing_a_compiler(self, wanted: Sequence[Dependency]) -> list[Dependency]:
        """Those with no wheel that are not pure Python either. Raises RepairError for an unknown one."""
        if not wanted or self.releases([each.text for each in wanted], None):
            return []
        lacking = [each for each in wanted if not self.releases([each.text], None)]
        return [each for each in lacking if not self._builds_without_a_compiler(each)]

    def newest_source(self, wanted: Dependency) -> str:
        """The newest version on the index, with a wheel or without."""
        pin = self.compile([wanted.text], [], "--no-deps", "--no-header", "--no-annotate")
        return pin.strip().rpartition("==")[2]

    def _builds_without_a_compiler(self, wanted: Dependency) -> bool:
        change = replace(_ANY_WHEELS, from_source=(wanted.name,))
        with self._backend(change) as backend:
            assert isinstance(backend, UvBackend)
            try:
                backend.fetch([backend.move(wanted.name, self.newest_source(wanted))])
            except InstallerError as error:
                if _NO_SUCH_RELEASE.search(error.said) and not self.unanswered:
                    raise RepairError(
                        f"The index has no {wanted.text} for this Python and platform."
                    ) from error
                if not _BUILD_FAILED.search(error.said):
                    raise
                return False
        return True

    def _with_sources(self, change: PackageChange, earlier: Sequence[VersionChange]) -> PackageChange:
        """Where the change may, it takes the source of each package that has no wheel."""
        while True:
            try:
                return self._with_moves(change, earlier)
            except InstallerError as error:
                names = set(NO_WHEEL.findall(error.said)).difference(change.from_source)
                if not (change.may_build and names):
                    raise
                change = replace(change, from_source=(*change.from_source, *sorted(names)))

    def compile(self, requirements: Sequence[str], constraints: Sequence[str], *options: str) -> str:
        """Pinned requirements for the whole set, without regard to what is installed."""
        with self._backend(_ANY_WHEELS) as backend:
            assert isinstance(backend, UvBackend)
            pins = backend.compile(requirements, constraints, *options)
        self._has_resolved = True
        return pins

    def _with_moves(self, change: PackageChange, earlier: Sequence[VersionChange]) -> PackageChange:
        with self._backend(change, {move.name for move in earlier if not move.new}) as backend:
            moves = resolve_minimal(backend, self.facts)
            if change.action == "install":
                arrived = {(move.name, move.new) for move in earlier}
                moves = tuple(move for move in moves if (move.name, move.new) not in arrived)
            size = backend.download_size(moves) if any(move.new for move in moves) else 0
        self._has_resolved |= change.action != "remove"
        return replace(change, resolved=moves, download=size)

    @contextmanager
    def _backend(self, change: PackageChange, removed: Collection[str] = ()) -> Iterator[InstallerBackend]:
        backend = backend_for(change, self.facts.environment, self.workspace, image=self.image)
        if change.manager == "pip":
            backend.installed = [package for package in backend.installed if package.name not in removed]
        if change.manager == "pip" and not self._asks_pip:
            # The user's own uv may be too old to write the lock file that tells dates and sizes.
            resolver = UvBackend if isinstance(backend, UvBackend) else UvForPip
            launcher = (find_uv_bin(),)
            backend = resolver(
                change,
                backend.environment,
                self.workspace,
                launcher,
                backend.installed,
                not self.image,
                self._access,
            )
        lock = self.workspace.prefix / ".lock"
        had_lock = lock.exists()
        try:
            yield backend
        except InstallerError as error:
            stop_if_disk_is_full(error)
            if backend.lacks_index(error):
                raise NoIndexError(f"{self.unanswered}\n{error}".strip()) from error
            if not (self.unanswered and isinstance(backend, UvBackend)):
                raise
            if not self._has_resolved:
                raise PartlyAskedError(f"{self.unanswered}\n{error}") from error
            raise InstallerError("uv", error.status, f"{error.said}\n{self.unanswered}") from error
        finally:
            if not had_lock:
                lock.unlink(missing_ok=True)  # even a dry run of uv leaves it
