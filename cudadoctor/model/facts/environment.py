"""The Python environment under examination, which is called the patient, and the changes to its variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.paths import file_name, folder_of, list_separator
from cudadoctor.model.values import Record, VersionText, Visible, with_extras

STATE_FOLDER = ".cudadoctor"
SAVED_VARIABLES = "variables.json"
ORIGINAL = f"{STATE_FOLDER}/original"  # in a rehearsal's copy, the prefix that it stands for
HOLD_FOLDER = f"{STATE_FOLDER}/protect"
HOLD_STATE = f"{HOLD_FOLDER}/state.json"  # there while the environment is protected


class VariableChange(Record, frozen=True):
    """`drop` and `prepend` change one entry of a path, and keep the rest."""

    action: Literal["set", "unset", "drop", "prepend"]
    name: str
    value: str = ""


class SameEntries(Record, frozen=True):
    """Entries of one path that name the same folder or file, as through a link or a final slash."""

    variable: str
    entries: tuple[str, ...]


class SavedVariables(Record, frozen=True):
    """The content of `<prefix>/.cudadoctor/variables.json`."""

    schema: int
    changes: tuple[VariableChange, ...]


class Preload(Record, frozen=True):
    """Libraries that are loaded by their paths just before a top-level module is imported."""

    module: str
    folder: str  # on Windows it also joins Python's search for DLLs
    names: tuple[str, ...] = ()  # they may be patterns


class Override(Record, frozen=True):
    """A change that Python makes as it starts."""

    change: VariableChange
    faulty: str | None = None  # a `set` or an `unset` leaves any other value alone


class StartupHook(Record, frozen=True):
    """Repairs that a .pth file makes in each start of Python, however it is started."""

    overrides: tuple[Override, ...] = ()
    preloads: tuple[Preload, ...] = ()
    replaces: tuple[VariableChange, ...] = ()  # the saved changes that Python no longer needs

    def merged(self, later: StartupHook) -> StartupHook:
        return StartupHook(
            tuple(dict.fromkeys((*self.overrides, *later.overrides))),
            tuple(dict.fromkeys((*self.preloads, *later.preloads))),
            tuple(dict.fromkeys((*self.replaces, *later.replaces))),
        )


def path_entries(name: str, value: str | None, platform: str) -> list[str]:
    if not value:
        return []
    if name == "LD_PRELOAD":
        return value.replace(":", " ").split()  # the loader splits it at spaces too
    if name == "LD_LIBRARY_PATH":
        return value.replace(";", ":").split(":")  # and this one at semicolons
    return value.split(list_separator(platform))


def with_changes(
    variables: Mapping[str, str], changes: Iterable[VariableChange], platform: str
) -> dict[str, str]:
    """Return the variables after the changes. A path that loses its last entry is unset."""
    changed = dict(variables)
    separator = list_separator(platform)
    for change in changes:
        entries = path_entries(change.name, changed.get(change.name), platform)
        others = [entry for entry in entries if entry != change.value]
        if change.action == "drop" and entries and others == entries:
            continue  # joining them anew could change the separators
        if change.action == "set":
            changed[change.name] = change.value
        elif change.action == "prepend":
            changed[change.name] = separator.join([change.value, *others])
        elif change.action == "drop" and others:
            changed[change.name] = separator.join(others)
        else:
            changed.pop(change.name, None)
    return changed


class Installer(Record, frozen=True):
    name: Visible[str]  # Such as `pip`, `uv` or `micromamba`
    command: Visible[tuple[str, ...]]  # The words that start it


Tool = Literal["uv", "poetry", "pixi", "pdm"]
LOCK_FILES: dict[Tool, str] = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pdm": "pdm.lock",
    "pixi": "pixi.lock",
}


class Section(Record, frozen=True):
    """A list of requirements in a project's manifest."""

    manifest: str
    # dev is a tool's own, older table of groups. A feature is pixi's.
    kind: Literal["main", "extra", "group", "dev", "feature"] = "main"
    name: str = ""
    member: str | None = None  # of a uv workspace
    platform: str | None = None  # pixi's target


class Declared(Record, frozen=True):
    """A direct requirement of a project."""

    name: str
    section: Section
    manager: Manager = "pip"
    extras: tuple[str, ...] = ()
    specifier: str = ""
    marker: str = ""
    index: str | None = None  # the address of the one that it is tied to
    address: str | None = None  # of the one wheel that it is to name

    @property
    def requirement(self) -> str:
        wanted = f" @ {self.address} " if self.address else self.specifier
        marker = f"; {self.marker}" if self.marker else ""
        return (with_extras(self.name, self.extras) + wanted + marker).rstrip()


class Project(Record, frozen=True):
    """A tool that syncs the environment from a lock file, and so would revert a repair."""

    tool: Visible[Tool]  # `uv`, `poetry`, `pdm` or `pixi`
    folder: Visible[str]  # The folder that holds its lock file; empty where the project was not found
    manifest: str = ""
    declared: tuple[Declared, ...] = ()
    environment: str | None = None  # its name, of pixi's several
    doctor: tuple[str, ...] = ("cudadoctor",)  # what starts this program, for the edits that no tool makes


Linkage = Literal["glibc", "musl", "static"]  # how a Linux interpreter gets its C library
RUNNING_KERNEL = "<this process>"  # in place of a kernel's name, for a check from one of its cells


class Kernel(Record, frozen=True):
    file: Visible[str | None] = None  # Its `kernel.json`. Absent for a check from one of its cells

    @property
    def name(self) -> Visible[str | None]:
        """Its name in `jupyter kernelspec list`. Absent for a check from one of its cells."""
        return self.file and file_name(folder_of(self.file))


class Launcher(Record, frozen=True):
    """What changes variables on the way to Python: a wrapper, a kernel's command, an application's script."""

    name: str
    changes: tuple[VariableChange, ...]  # a `set` has no value here
    lines: tuple[tuple[str, str], ...] = ()  # of a script that was read: each variable, and where it is set

    def place_of(self, variable: str) -> str:
        return dict(self.lines).get(variable, self.name)


class Application(Record, frozen=True):
    """A program in a folder of its own, with a launcher or a known layout."""

    name: Visible[str]  # Such as `ComfyUI`; else the name of its folder
    folder: Visible[str]  # That folder
    code: str  # the folder of its requirements and plug-ins
    launcher: Visible[str | None] = None  # The script that starts it, where one was read
    activates: Visible[bool] = True  # Its environment is activated before its Python starts
    other_pythons: Visible[tuple[str, ...]] = ()  # Its further environments, which were not examined


class OutsideModules(Record, frozen=True):
    """What only a folder ahead of the environment supplies, where that also hides something of its own."""

    entry: str | None  # of PYTHONPATH; None for the user site
    folder: str
    names: tuple[str, ...]


class Environment(Record, frozen=True):
    prefix: Visible[str]  # Its folder
    python: Visible[str]  # Its interpreter
    python_version: Visible[VersionText]  # That interpreter's version
    # `venv`, `conda`, `system`, or `embedded` for a whole Python that an application brings
    kind: Visible[Literal["venv", "conda", "system", "embedded"]]
    # `--env`, `--kernel`, `VIRTUAL_ENV`, `CONDA_PREFIX`, `./.venv`, a tool's project,
    # `this folder`, `this Python` or `PATH`
    chosen_by: Visible[str]
    platform: Visible[str]  # As `sys.platform` gives it
    machine: Visible[str]  # Such as `x86_64` or `aarch64`
    site_packages: Visible[tuple[str, ...]] = ()  # Its package folders. Packages are installed in the first
    user_site: Visible[str | None] = None  # The user's package folder, where that is in use
    sys_path: Visible[tuple[str, ...]] = ()  # The folders of `sys.path`
    include: Visible[str | None] = None  # Where `Python.h` belongs
    pip: Visible[Installer | None] = None  # What installs its Python packages
    conda: Visible[Installer | None] = None  # What installs its conda packages
    channels: Visible[tuple[str, ...]] = ()  # Its conda channels, in the order that it was made with
    project: Visible[Project | None] = None  # The tool that syncs it from a lock file
    externally_managed: Visible[bool] = False  # The system's package manager owns it (PEP 668)
    writable: Visible[bool] = True  # This user can change it
    unfinished_repair: Visible[bool] = False  # A `fix` was interrupted, or is running
    pending: Visible[tuple[VariableChange, ...]] = ()  # Repairs that await a new activation
    # Activation scripts that have lost the saved variable changes
    scripts_without_repairs: Visible[tuple[str, ...]] = ()
    # Activation scripts that run later, and set a repaired variable again
    overriding_scripts: Visible[tuple[str, ...]] = ()
    kernel: Visible[Kernel | None] = None  # The Jupyter kernel under whose variables it is examined
    launcher: Launcher | None = None
    # How its interpreter gets the C library, on Linux: `glibc`, `musl` or `static`
    linkage: Visible[Linkage | None] = None
    outside_modules: tuple[OutsideModules, ...] = ()
    protected: Visible[bool] = False  # `protect` holds its GPU stack
    application: Visible[Application | None] = None  # The application whose Python it is
    runs_site: bool = True  # not under -S, or with a ._pth file that lacks `import site`
    hook: StartupHook | None = None

    @property
    def hook_folder(self) -> Visible[str | None]:
        """The folder from which its Python would run a start-up hook. Absent where it runs none."""
        return next(
            (site for site in self.site_packages[:1] if self.runs_site and site in self.sys_path), None
        )

    @property
    def can_be_activated(self) -> bool:
        return self.kind in ("venv", "conda")

    @property
    def pending_variables(self) -> Visible[tuple[str, ...]]:
        """The variables that the pending repairs change."""
        return tuple(dict.fromkeys(change.name for change in self.pending))
