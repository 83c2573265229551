"""Whom a failed import leads to. Frames and modules lead to files, and files to the packages that own them.

The sure signs come first: a module that is missing, and a name that a module lacks. Then comes a package with
no binary for its framework's release, then the packages that the error's text or its line of code names, and
last the package that was called when it struck.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework, imported_from
from cudadoctor.discover.probing import FOLDER, Frame, Raised
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts.frameworks import Blame, Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import major_of, release, satisfies

_ABOUT_VERSIONS = re.compile(r"\d\.\d|version|compatib|\bABI\b|failed to import", re.I)
_MODULE_FILE = r"(/__init__\.py|\.py|(\.[\w-]+)?\.(so|pyd))"
_DECORATION = re.compile(r"^py(thon)?-?|-(python|py)$")


class Tested(NamedTuple):
    name: str
    module: str
    packages: Sequence[Distribution]  # the main one first


class TracebackAnalysis:
    def __init__(self, frameworks: Sequence[Framework], context: DiscoveryContext) -> None:
        self._frameworks, self._context, self._packages = frameworks, context, context.packages

    def blame(self, installed: InstalledFramework, chain: Sequence[Raised], *, guess: bool) -> Blame:
        """Whom a chain of errors leads to. Without `guess`, only the sure signs count."""
        tested = Tested(installed.framework.name, installed.spec.module, installed.own_packages)
        return self._blame(tested, chain, guess=guess)

    def blame_for_abort(self, installed: InstalledFramework, output: str) -> Blame | None:
        """The dependency whose C++ exception ended the import, by that exception's namespace."""
        thrown = re.search(self._context.tables.modules.uncaught, output)
        names = set(itertools.accumulate(thrown[1].split("::"), "{}_{}".format)) if thrown else set()
        own = installed.distributions[0]
        for other in filter(None, (self._packages.named(each.name) for each in own.dependencies)):
            if names.intersection(other.top_modules):
                return self._mismatch(Blame(package=own.package), other)
        return None

    def blame_in_program(
        self, chain: Sequence[Raised], loaded: Sequence[str]
    ) -> tuple[Distribution, Blame] | None:
        """The package that a program imported, and whom its failure leads to. None for any other error."""
        if not chain:
            return None
        frames = self._owned_frames(chain[0])
        imported = [owner for frame, owner in frames if frame.is_import]
        if not imported and chain[0].kind in ("ImportError", "ModuleNotFoundError"):
            imported = [owner for _, owner in frames[-1:]]
        if re.search(self._context.tables.modules.other_numpy, chain[0].text):
            # A binary that the program imports itself has no frame, but it was the last to be loaded.
            owners = [*imported, *map(self._packages.owner, reversed(loaded))]
            imported = [owner for owner in owners if owner and owner.name not in ("numpy", "python")]
            if imported and all(owner.name == "numpy" for _, owner in frames):
                chain = [replace(chain[0], frames=())]
        if not imported:
            return None
        tested = Tested(imported[0].name, imported[0].name, imported[:1])
        return imported[0], self._blame(tested, chain, guess=True)

    def _blame(self, tested: Tested, chain: Sequence[Raised], *, guess: bool) -> Blame:
        found = [blame for error in chain if (blame := self._by_sure_sign(tested, error))]
        is_about_own_binary = not found or found[0].kind == "missing binary" or self._lacks_own(found[0])
        if guess and is_about_own_binary and (unbuilt := self._without_build(chain)):
            found = [unbuilt]
        if not found and guess:
            errors = [error for error in reversed(chain) if not error.from_system]
            found = [blame for error in errors if (blame := self._by_guess(tested, error))]
        blame = found[0] if found else self._located(tested, chain[0] if chain else None)
        if blame.kind == "mismatch" and (likely := self._other_numpy(blame, chain)):
            blame = replace(blame, likely=likely)
        owners = {blame.other.name} if blame.other else set()
        for error in chain:
            owners.update(owner.name for _, owner in self._owned_frames(error))
        through = [framework.name for framework in self._frameworks if owners & set(framework.variants)]
        return replace(blame, through=tuple(name for name in through if name != tested.name))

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

    def _by_sure_sign(self, tested: Tested, error: Raised) -> Blame | None:
        located = self._located(tested, error)
        if error.missing_module:
            return self._for_missing_module(tested, error.missing_module, located)
        supplier = self._supplier_of(error.lacking, located) if error.lacking else None
        # A module's own __getattr__ raises the error for the line that asked it.
        while (
            supplier
            and error.frames
            and error.frames[-1].file == error.lacking
            and not error.frames[-1].is_import
        ):
            error = replace(error, frames=error.frames[:-1])
        return self._mismatch(self._located(tested, error), supplier)

    def _supplier_of(self, place: str, located: Blame) -> Distribution | None:
        """The package that holds a module. In a shared namespace it is the one required by that name."""
        asker = self._packages.named(located.package.name) if located.package else None
        if asker and os.path.isdir(place):
            for dependency in asker.dependencies:
                is_namesake = dependency.name.startswith(f"{os.path.basename(place)}-")
                if is_namesake and (named := self._packages.named(dependency.name)):
                    return named
        return self._packages.holder_of(place)

    def _for_missing_module(self, tested: Tested, module: str, located: Blame) -> Blame:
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
        is_own = bool(owner) or name.lstrip("_").startswith(tested.module)
        is_compiled = is_own and re.search(self._context.tables.imports.compiled, name)
        if is_compiled or owner:
            return replace(located, kind="missing binary" if is_compiled else "missing module")

        supplier = self._requirement_for(module, tested, located)
        if supplier is None:
            return replace(located, kind="missing module")
        installed = self._packages.named(supplier.name)
        if installed is None:
            return replace(located, kind="missing module", supplier=supplier.name, likely=supplier.specifier)
        likely = "" if satisfies(installed.package.version, supplier.specifier) else supplier.specifier
        return replace(
            self._mismatch(located, installed) or replace(located, kind="missing module"), likely=likely
        )

    def _requirement_for(self, module: str, tested: Tested, located: Blame) -> Dependency | None:
        """The package that has a module, by the table or as the importers declare it, under any marker."""
        if listed := self._context.tables.modules.suppliers.get(module):
            return Dependency(listed)
        importer = self._packages.named(located.package.name) if located.package else None
        declared = [
            dependency
            for asker in filter(None, (importer, *tested.packages))
            for dependency in (asker.twin or asker).dependencies
            # One that is required by its address may be a stranger's on the index.
            if canonical(module) in (dependency.name, _DECORATION.sub("", dependency.name))
            and "@" not in dependency.text
        ]
        environment = self._context.patient.environment
        return max(declared, key=lambda each: each.applies(environment, each.only_with), default=None)

    def _lacks_own(self, blame: Blame) -> bool:
        """Whether the missing module would lie inside the package that asks for it."""
        asker = self._packages.named(blame.package.name) if blame.package else None
        top = (blame.module or "").partition(".")[0]
        return bool(asker and blame.kind == "missing module" and top in asker.top_modules)

    def _without_build(self, chain: Sequence[Raised]) -> Blame | None:
        """The package whose binaries are named for its framework's releases, and none for this one."""
        frames = [pair for error in chain for pair in reversed(self._owned_frames(error))]
        bases = [framework for framework in self._frameworks if framework.known and not framework.extends]
        # The framework may only have been asked to load the file.
        frames = [pair for pair in frames if not any(pair[1].name in base.variants for base in bases)]
        for (frame, owner), base in itertools.product(frames[:1], bases):
            built_for, installed = _releases_named(base.module, owner), release(base.version)[:2]
            if built_for and installed not in built_for and installed[0] in {major for major, _ in built_for}:
                names = tuple(f"{major}.{minor}" for major, minor in sorted(built_for))
                return Blame(
                    "other builds", owner.package, place=_place(frame), base=base.package, built_for=names
                )
        return None

    def _other_numpy(self, blame: Blame, chain: Sequence[Raised]) -> str | None:
        """Bounds on NumPy, where a binary refuses its ABI. What is compiled for NumPy 2 also runs on 1."""
        pattern = self._context.tables.modules.other_numpy
        if not (
            blame.other and blame.other.name == "numpy" and any(re.search(pattern, e.text) for e in chain)
        ):
            return None
        return "<2" if satisfies(blame.other.version, ">=2") else f">{blame.other.version},<2"

    def _by_guess(self, tested: Tested, error: Raised) -> Blame | None:
        located, frames = self._located(tested, error), self._owned_frames(error)
        raiser = frames[-1][1] if frames else tested.packages[0]
        if lacking := self._recommended_extra(error.text, raiser, located):
            return lacking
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

    def _recommended_extra(self, text: str, raiser: Distribution, located: Blame) -> Blame | None:
        """The absent package of an extra that the error says to install, at best one for the CUDA here."""
        named = {
            canonical(extra)
            for name, extras in re.findall(r"([\w.-]+)\[([\w, .-]+)\]", text)
            for extra in re.findall(r"[\w.-]+", extras)
            if canonical(name) == raiser.name
        }
        environment = self._context.patient.environment
        offers = [
            (extra, dependency)
            for dependency in raiser.dependencies
            for extra in dependency.only_with
            if dependency.applies(environment, [extra]) and "@" not in dependency.text
            if not self._packages.named(dependency.name)
        ]
        majors = "|".join(str(major_of(other.cuda)) for other in self._frameworks if other.cuda) or r"\d+"
        for_cuda = [offer for offer in offers if re.search(rf"-cu(da)?({majors})x?$", offer[1].name)]
        recommended = [offer for offer in offers if canonical(offer[0]) in named]
        for extra, dependency in (*for_cuda, *recommended) if recommended else ():
            supplier, bounds = dependency.name, dependency.specifier
            return replace(located, kind="missing extra", extra=extra, supplier=supplier, likely=bounds)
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

    def _located(self, tested: Tested, error: Raised | None) -> Blame:
        frames = self._owned_frames(error) if error else []
        if not frames:
            return Blame(package=tested.packages[0].package)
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


def _releases_named(module: str, owner: Distribution) -> set[tuple[int, int]]:
    """The releases in the paths of a package's binaries, as in torch-2.5/ or addon_torch28.so."""
    pattern = re.compile(rf"(?<![a-z])(?:lib|py)?{re.escape(module)}[-_]?(\d)[._]?(\d\d?)(?!\d)")
    paths = (path.removeprefix(owner.package.location) for path in owner.files)
    return {(int(major), int(minor)) for path in paths for major, minor in pattern.findall(path)}


def _place(frame: Frame) -> str:
    return f"{frame.file}:{frame.line}"
