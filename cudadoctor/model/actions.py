"""What a repair can do. Each action is a record that knows its own safety; report/steps.py words it."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.environment import Declared, StartupHook, Tool, VariableChange
from cudadoctor.model.facts.packages import Manager, Package
from cudadoctor.model.values import Record, with_extras

Safety = Literal["safe", "unsafe", "manual"]
Words = tuple[str, ...]  # a command
ToolEdit = Literal["remove", "require", "exclude", "hold", "tie", "add-index", "lock", "driver", "sync"]


class Action(Record, frozen=True):
    @property
    def safety(self) -> Safety:
        return "safe"


class VersionChange(Record, frozen=True):
    """One package's change. A conda package's version is followed by its build string."""

    manager: Manager
    name: str
    old: str | None
    new: str | None

    @property
    def displaces(self) -> bool:
        return self.old is not None and self.old != self.new


class Search(Record, frozen=True):
    """A package whose right release only the index can tell."""

    package: str
    manager: Manager = "pip"
    unfit: str | None = None  # the version that does not fit
    bounds: str = ""  # every candidate keeps within them
    guesses: tuple[str, ...] = ()  # bounds from a table or a declared requirement, to be tried first
    beside: str | None = None  # the package that it must work with, which stays at `beside_version`
    beside_version: str | None = None
    pin: str = ""  # what it declares of `beside`, where that is not met
    only_guesses: bool = False  # each narrows the solver's choice, and a further fault narrows it further
    may_swap: bool = False  # it is an add-on of `beside`, which moves instead if no release fits
    serves_beside: bool = False  # `beside` calls it, and so worked with its release of the same day
    extras: tuple[str, ...] = ()

    def within(self, *bounds: str) -> str:
        """Return the requirement with these bounds. One that starts with an @ is a wheel's address."""
        addresses = [bound for bound in bounds if bound.startswith(" @")]
        return with_extras(self.package, self.extras) + ",".join(addresses[-1:] or filter(None, bounds))

    @property
    def requirement(self) -> str:
        """What to ask for where the index is not searched."""
        if self.guesses:
            return self.within(self.guesses[0])
        return self.within(self.bounds or (f"!={self.unfit.partition('+')[0]}" if self.unfit else ""))


# The actions on one package. The planner merges them into a PackageChange once their safety is known.


class Remove(Action, frozen=True):
    package: Package

    @property
    def safety(self) -> Safety:
        return "unsafe"


class Reinstall(Action, frozen=True):
    """Put the very same build back, without its dependencies."""

    package: Package
    index: str | None = None


class Install(Action, frozen=True):
    wanted: str | Search  # a requirement or a conda spec, unless the release has to be found
    manager: Manager
    index: str | None = None
    moves: tuple[Package, ...] = ()  # the installed packages that it may replace
    constraints: tuple[str, ...] = ()
    shares_a_folder: bool = False  # with another CUDA major's wheel, whose files it may overwrite
    index_lacks_it: bool = False  # `index` is for its framework alone

    @property
    def safety(self) -> Safety:
        return "unsafe" if self.moves or self.shares_a_folder else "safe"

    @property
    def search(self) -> Search | None:
        return self.wanted if isinstance(self.wanted, Search) else None


class PackageChange(Action, frozen=True):
    """One run of an installer."""

    manager: Manager
    action: Literal["remove", "install", "reinstall"]
    named: tuple[str, ...]  # names for `remove`; else requirements or conda specs
    moves: tuple[str, ...] = ()  # the installed packages that it may move. The others should stay
    index: str | None = None  # an index that the requirements must come from; for conda, a further channel
    cuda_override: str | None = None  # conda's __cuda, where this host's driver is not the target's
    searches: tuple[Search, ...] = ()  # the further packages to install, whose release is still open
    kept: tuple[str, ...] = ()  # packages that must stay, since others are being chosen to work with them
    constraints: tuple[str, ...] = ()  # keep out the wheels of a CUDA major that does not fit
    may_overwrite: bool = False  # another package's files
    index_lacks_some: bool = False  # add-ons, which only the user's own index has
    may_build: bool = False  # pure Python that the index has only as source
    from_source: tuple[str, ...] = ()  # those packages, once the index has told
    # Every package that moves, and the most bytes that it downloads. None until the index has told.
    resolved: tuple[VersionChange, ...] | None = None
    download: int | None = None

    @property
    def safety(self) -> Safety:
        displaces = any(move.displaces for move in self.resolved or ())
        return "unsafe" if self.movable or displaces or self.may_overwrite else "safe"

    @property
    def requirements(self) -> tuple[str, ...]:
        return (*self.named, *(search.requirement for search in self.searches))

    @property
    def movable(self) -> tuple[str, ...]:
        """The installed packages that it says it may move or remove."""
        return self.named if self.action == "remove" else self.moves


class FileChange(Record, frozen=True):
    path: str
    old: bytes
    new: bytes


class EditProject(Action, frozen=True):
    """Make package changes in a project's manifest and lock file, and then sync its environment."""

    tool: Tool
    changes: tuple[PackageChange, ...]
    commands: tuple[Words, ...]  # they edit and lock, and install nothing
    sync: Words  # it installs what is locked, and removes nothing else
    removals: tuple[str, ...] = ()  # the wheels that have to leave the environment first
    # The rest is known once the commands have run on a copy of the project.
    files: tuple[FileChange, ...] = ()
    locked: tuple[VersionChange, ...] = ()

    @property
    def safety(self) -> Safety:
        return "unsafe" if any(change.safety == "unsafe" for change in self.changes) else "safe"

    @property
    def movable(self) -> set[str]:
        return {name for change in self.changes for name in change.movable}

    @property
    def cuda_override(self) -> str | None:
        return next((change.cuda_override for change in self.changes if change.cuda_override), None)


class Link(Record, frozen=True):
    path: str
    target: str


class MakeLinks(Action, frozen=True):
    """Make symbolic links, all in one folder."""

    links: tuple[Link, ...]


class SetVariable(Action, frozen=True):
    change: VariableChange
    loses: tuple[str, ...] = ()  # modules of another environment, or of the user site, that go with it
    hook: StartupHook | None = None  # what has the same effect on a Python that nobody has activated


class ExtendHook(Action, frozen=True):
    """Add to the start-up hook alone, as for a DLL to which no variable leads."""

    hook: StartupHook


class KeepImportable(Action, frozen=True):
    """Put a folder that leaves PYTHONPATH behind the environment's packages, for the user's own modules."""

    folder: str
    modules: tuple[str, ...]
    file: str  # the .pth file that does so

    @property
    def line(self) -> str:
        """The file's content. It is ASCII, since Python cannot start if its locale fails to read it."""
        return f"import sys; folder = {self.folder!a}; folder in sys.path or sys.path.append(folder)"


class AddHeaders(Action, frozen=True):
    """Give an embedded Python the folders include and libs, from a conda package of its series."""

    python: str
    address: str
    sha256: str


class CopyRuntime(Action, frozen=True):
    """Put Windows' own copy of a DLL in place of the older one beside python.exe."""

    source: str

    @property
    def safety(self) -> Safety:
        return "unsafe"


class RestoreActivation(Action, frozen=True):
    """Write the saved variable changes into the activation scripts again."""


# What only the user can do.


class Manual(Action, frozen=True, kw_only=True):
    command: Words | None = None

    @property
    def safety(self) -> Safety:
        return "manual"


class RuleAdvice(Manual, frozen=True):
    text: str  # from the rule's file


class NoKnownBuild(Manual, frozen=True):
    framework: str


class OldToolkit(Manual, frozen=True):
    """The framework opens a library that is older than NVIDIA's wheels."""

    framework: str
    cuda: str | None
    file: str


class GetBuild(Manual, frozen=True):
    """The search has found no release of the subject that fits."""

    subject: str


class Rebuild(Manual, frozen=True):
    """The package could not be had again, so no other release of it is tried."""

    package: Package
    beside: str | None = None
    beside_version: str | None = None


class Compile(Manual, frozen=True):
    """No wheel of the requirement fits."""

    requirement: str
    is_agreed: bool = False


class SeparateEnvironments(Manual, frozen=True):
    """One framework pins a library, of which another needs a newer release."""

    holder: Package
    library: Package
    needed_by: Package


class EditPreloadFile(Manual, frozen=True):
    file: str
    entry: str


class GetToolkit(Manual, frozen=True):
    """No wheel holds the nvcc of this CUDA major."""

    cuda_major: int


class ChooseMsvc(Manual, frozen=True):
    """Another installed toolset fits the nvcc. Its command opens a prompt that has it."""

    version: str


class FixAgain(Manual, frozen=True):
    """Links and variables have to wait for the packages that a project's tool installs."""


class ToolCommand(Manual, frozen=True):
    """One edit or sync of a project. It has no command where the tool cannot do it."""

    tool: Tool
    kind: ToolEdit
    entries: tuple[Declared, ...] = ()
    cuda_major: int | None = None


class InstallSet(Manual, frozen=True):
    """Install the set that `resolve` has found."""

    into: Literal["this", "makers", "another", "new-conda", "that-conda"]
    python: str | None = None
    cuda_override: str | None = None
