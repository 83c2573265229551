"""What each script of `cudadoctor.probes` says. A probe can die at any point, so all fields have defaults."""

from __future__ import annotations

import msgspec

from cudadoctor.model.facts.driver import Gpu


class Reply(msgspec.Struct, frozen=True):
    mapped: tuple[str, ...] = ()  # the libraries that the process had loaded at its end


class InterpreterReply(Reply, frozen=True):
    python: str = ""
    binary: str | None = None  # the program that runs, where the system tells
    version: str = ""
    prefix: str = ""
    in_venv: bool = False
    platform: str = ""
    machine: str = ""
    site_packages: tuple[str, ...] = ()
    user_site: str | None = None
    sys_path: tuple[str, ...] = ()
    include: str | None = None
    externally_managed: bool = False


class DriverReply(Reply, frozen=True):
    loaded: bool = False
    cuda: str | None = None
    code: int | None = None  # of cuInit; None where it did not return
    code_name: str | None = None
    start_seconds: int | None = None
    count: int = 0
    gpus: tuple[Gpu, ...] = ()
    done: tuple[int, ...] = ()  # the GPUs whose examination came to its end


class NvmlReply(Reply, frozen=True):
    error: int | None = None
    version: str | None = None
    gpus: tuple[Gpu, ...] = ()


class VersionReply(Reply, frozen=True):
    version: str | None = None


class NvrtcReply(Reply, frozen=True):
    architectures: tuple[int, ...] = ()
    lacks: tuple[str, ...] = ()
    bindings: str | None = None


class PathfinderReply(Reply, frozen=True):
    # By component: the file, and how it was found.
    found: dict[str, tuple[str, str | None] | None] = msgspec.field(default_factory=dict)


class BuildDetailsReply(Reply, frozen=True):
    details: dict[str, str | None] = msgspec.field(default_factory=dict)


class Frame(msgspec.Struct, frozen=True):
    file: str
    line: int
    source: str
    is_import: bool  # it runs a module's body
    modules: tuple[str, ...] = ()  # the files of the modules that its line names


class Raised(msgspec.Struct, frozen=True):
    """One exception."""

    kind: str
    text: str
    from_system: bool  # such as a refused file, which says nothing of versions
    refused: bool  # it comes of our own guard against changes
    missing_module: str | None
    lacking: str | None  # the file of a module that lacks a name
    frames: tuple[Frame, ...]  # the innermost last


class ImportReply(Reply, frozen=True):
    loaded: tuple[str, ...] = ()  # the other GPU packages' modules that it brought in
    log: str = ""  # the loader's log, and this package's part of it
    log_start: int = 0
    log_end: int | None = None
    missing_modules: tuple[str, ...] = ()  # all that the process has looked for in vain so far
    # By step: its error, then what led to that.
    raised: dict[str, tuple[Raised, ...]] = msgspec.field(default_factory=dict)
