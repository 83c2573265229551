"""Whom a failed import leads to. Frames and modules lead to files, and files to the packages that own them.

The sure signs come first: a module that is missing, and a name that a module lacks. Then come the packages
that the error's text or its line of code names, and last the package that was called when it struck.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework, imported_from
from cudadoctor.discover.probing import FOLDER, Frame, Raised
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.model.facts.frameworks import Blame, Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import satisfies

_ABOUT_VERSIONS = re.compile(r"\d\.\d|version|compatib|\bABI\b|failed to import", re.I)
_MODULE_FILE = r"(/__init__\.py|\.py|(\.[\w-]+)?\.(so|pyd))"


class TracebackAnalysis:
    def __init__(self, frameworks: Sequence[Framework], context: DiscoveryContext) -> None:
        self._frameworks, self._context, self._packages = frameworks, context, context.packages

    def blame(self, tested: InstalledFramework, chain: Sequence[Raised], *, guess: bool) -> Blame:
        """Whom a chain of errors leads to. Without `guess`, only the sure signs count."""
        found = [blame for error in chain if (blame := self._by_sure_sign(tested, error))]
        if not found and guess:
            errors = [error for error in reversed(chain) if not error.from_system]
            found = [blame for error in errors if (blame := self._by_guess(tested, error))]
        blame = found[0] if found else self._located(tested, chain[0] if chain else None)
        owners = {blame.other.name} if blame.other else set()
        for error in chain:
            owners.update(owner.name for _, owner in self._owned_frames(error))
        through = [framework.name for framework in self._frameworks if owners & set(framework.variants)]
        return replace(blame, through=tuple(name for name in through if name != tested.framework.name))

    def lost_file(self, module: str) -> str | None:
        """The file of a module, where a package records it and it is gone."""
        for folder in self._context.patient.environment.sys_path:
            start = os.path.join(folder, *module.split("."))
            holder = self._packages.holder_of(f"{start}.") or self._packages.holder_of(
                os.path.join(start, "__init__.py")
            )
            for path in holder.all_files() if holder else ():
                rest = path.removeprefix(start).replace(os.sep, "/")
                if rest != path and re.fullmatch(_MODULE_FILE, rest) and not os.path.exists(path):
                    return path
        return None

    def _by_sure_sign(self, tested: InstalledFramework, error: Raised) -> Blame | None:
        located = self._located(tested, error)
        if error.missing_module:
            return self._for_missing_module(tested, error.missing_module, located)
        return self._mismatch(located, self._supplier_of(error.lacking, located)) if error.lacking else None

    def _supplier_of(self, place: str, located: Blame) -> Distribution | None:
        """The package that holds a module. In a shared namespace it is the one required by that name."""
        asker = self._packages.named(located.package.name) if located.package else None
        if asker and os.path.isdir(place):
            for dependency in asker.dependencies:
                is_namesake = dependency.name.startswith(f"{os.path.basename(place)}-")
                if is_namesake and (named := self._packages.named(dependency.name)):
                    return named
        return self._packages.holder_of(place)

    def _for_missing_module(self, tested: InstalledFramework, module: str, located: Blame) -> Blame:
        located = replace(located, module=module)
        lost = self.lost_file(module)
        holder = self._packages.holder_of(lost) if lost else None
        if holder:
            return replace(located, other=holder.package)

        parent, _, name = module.rpartition(".")
        folder = imported_from(parent, self._context.patient.environment) if parent else None
        owner = (
            self._packages.holder_of(os.path.join(folder, *parent.split("."), "__init__.py"))
            if folder
            else None
        )

        if mismatch := self._mismatch(located, owner):
            return mismatch
        is_own = bool(owner) or name.lstrip("_").startswith(tested.spec.module)
        is_compiled = is_own and re.search(self._context.tables.imports.compiled, name)
        return replace(located, kind="missing binary" if is_compiled else "missing module")

    def _by_guess(self, tested: InstalledFramework, error: Raised) -> Blame | None:
        located, frames = self._located(tested, error), self._owned_frames(error)
        raiser = frames[-1][1] if frames else tested.distributions[0]
        suspects = list(self._named_in(error.text, raiser))
        suspects += [self._packages.holder_of(path) for frame, _ in frames[-1:] for path in frame.modules]
        for other in suspects:
            if mismatch := self._mismatch(located, other):
                return mismatch
        # Importing another package is no call of it: what fails there is that package's own affair.
        for frame, owner in reversed(frames):
            if owner is not raiser:
                return self._mismatch(Blame(package=owner.package, place=_place(frame)), raiser)
            if frame.is_import:
                break
        return None

    def _named_in(self, text: str, raiser: Distribution) -> Iterator[Distribution | None]:
        """The packages in a complaint about versions, of those that the raiser requires or that use a GPU."""
        if not _ABOUT_VERSIONS.search(text):
            return
        names = {dependency.name for dependency in raiser.dependencies} | {
            f.package.name for f in self._frameworks
        }
        without_paths = re.sub(r"\S*[/\\]\S*", "", text)
        for word in map(canonical, re.findall(r"[A-Za-z][\w-]*", without_paths)):
            for name in {word, word.removeprefix("py")} & {*names, "numpy"}:
                yield self._packages.named(name)

    def _located(self, tested: InstalledFramework, error: Raised | None) -> Blame:
        frames = self._owned_frames(error) if error else []
        if not frames:
            return Blame(package=tested.distributions[0].package)
        frame, owner = frames[-1]
        return Blame(package=owner.package, place=_place(frame))

    def _mismatch(self, located: Blame, other: Distribution | None) -> Blame | None:
        asker = self._packages.named(located.package.name) if located.package else None
        if other is None or asker is None or other.name == asker.name:
            return None
        environment = self._context.patient.environment
        declared = [dependency for dependency in asker.dependencies if dependency.name == other.name]
        broken = [
            dependency
            for dependency in declared
            if dependency.applies(environment) and not satisfies(other.package.version, dependency.specifier)
        ]
        return replace(
            located, kind="mismatch", other=other.package, bounds=broken[0].specifier if broken else None
        )

    def _owned_frames(self, error: Raised) -> list[tuple[Frame, Distribution]]:
        """Each frame with its package, less our probes' and Python's own, which conda records."""
        owned = []
        for frame in error.frames:
            owner = None if is_under(frame.file, FOLDER) else self._packages.holder_of(frame.file)
            if owner and owner.name != "python":
                owned.append((frame, owner))
        return owned


def _place(frame: Frame) -> str:
    return f"{frame.file}:{frame.line}"
