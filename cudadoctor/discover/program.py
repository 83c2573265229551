"""Watch a program's Python processes: which packages they used, and which failed loads are about the GPU.

probes/program.py writes each process's note and loader's log into a folder. That is emptied as the program
runs, so a job that lasts weeks or starts a million processes keeps no more than a short one.

Most failed loads mean nothing: packages ask for many names in turn, and for optional plug-ins. Those that are
left can be played again in the simulation, as an import's are, so that the rules judge them.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.damage import find_damage
from cudadoctor.discover.frameworks.inferred import are_siblings
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.simulator import describe_framework
from cudadoctor.discover.gather import Examination
from cudadoctor.discover.live.blame import TracebackAnalysis
from cudadoctor.discover.live.failed_loads import resolved
from cudadoctor.discover.loader.glibc_log import FailedLoad, failed_loads
from cudadoctor.discover.probing import Raised, script_of
from cudadoctor.errors import NoScratchError
from cudadoctor.files import names_in, read_bytes, read_text, size_of
from cudadoctor.model.explanations import ProgramLoad, ProgramUse
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.paths import stem_of
from cudadoctor.subprocesses.runner import start_cleaner

MOST_LOG = 2 << 20
MOST_PROCESSES = 64
_MOST_LOADS, _MOST_FILES = 200, 4000
_OF_A_PROCESS = re.compile(r"(?:note|loader)\.(\d+)")
_LOADED = re.compile(r"\tcalling init: (.+)")
_FRAME = re.compile(r'File "(.+)", line \d+')
_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)|version \W(\S+)\W not found")


class Note(msgspec.Struct, frozen=True):
    python: str = ""
    prefix: str = ""
    variables: dict[str, str] = {}
    modules: tuple[str, ...] = ()  # known only where it ended in order
    error: str = ""
    traceback: str = ""
    raised: tuple[Raised, ...] = ()  # the error, then what led to it


@dataclass
class WatchedProcess:
    note: Note = field(default_factory=Note)
    noted_at: float = 0
    failed: list[FailedLoad] = field(default_factory=list)
    loaded: list[str] = field(default_factory=list)

    def add_log(self, log: str) -> None:
        self.loaded = list(dict.fromkeys([*self.loaded, *_LOADED.findall(log)]))[:_MOST_FILES]
        loaded = set(self.loaded)
        failed = dict.fromkeys([*self.failed, *failed_loads(log)])
        self.failed = [load for load in failed if (load.path or load.name) not in loaded][-_MOST_LOADS:]


class ProgramWatch:
    def __init__(self, folder: str, recorded_variables: str) -> None:
        # The entry reaches other nodes, where anyone who could guess its name could make it.
        self._folder, self._path_entry = folder, tempfile.mkdtemp(dir=folder)
        self._running: dict[str, WatchedProcess] = {}  # by process id
        self._ended: list[WatchedProcess] = []
        shutil.copyfile(script_of("program_site"), os.path.join(self._path_entry, "sitecustomize.py"))
        shutil.copyfile(script_of("program"), os.path.join(self._path_entry, "cudadoctor_program.py"))
        shutil.copyfile(script_of("imports"), os.path.join(self._path_entry, "cudadoctor_imports.py"))
        Path(folder, "variables").write_text(recorded_variables)

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        entries = filter(None, [self._path_entry, variables.get("PYTHONPATH")])
        return {**variables, "PYTHONPATH": os.pathsep.join(entries)}

    def collect(self, *, is_last: bool = False) -> None:
        """Take in the files of the processes that have ended, and the logs that have grown long."""
        for pid in {match[1] for match in map(_OF_A_PROCESS.fullmatch, names_in(self._folder)) if match}:
            has_ended = is_last or (os.path.isdir("/proc/self") and not os.path.exists(f"/proc/{pid}"))
            log, note = (os.path.join(self._folder, f"{kind}.{pid}") for kind in ("loader", "note"))
            size = size_of(log) or 0
            if not has_ended and size < MOST_LOG:
                continue
            process = self._running.setdefault(pid, WatchedProcess())
            process.add_log(os.fsdecode(_ends_of(log, size)))
            with contextlib.suppress(OSError):
                os.truncate(log, 0)  # the loader appends, so it goes on from the start
            if has_ended:
                self._read_note(process, note)
                self._keep(self._running.pop(pid))
                for path in (log, note):
                    with contextlib.suppress(OSError):
                        os.unlink(path)

    def processes(self) -> list[WatchedProcess]:
        """The watched processes, in the order in which they ended."""
        self.collect(is_last=True)
        return sorted(self._ended, key=lambda process: process.noted_at)

    def _read_note(self, process: WatchedProcess, path: str) -> None:
        with contextlib.suppress(OSError, ValueError, SyntaxError):
            note = msgspec.convert(ast.literal_eval(read_text(path) or ""), Note)
            entries = note.variables.pop("PYTHONPATH", self._path_entry).split(os.pathsep)
            if own := [entry for entry in entries if entry != self._path_entry]:
                note.variables["PYTHONPATH"] = os.pathsep.join(own)
            process.note, process.noted_at = note, os.path.getmtime(path)

    def _keep(self, process: WatchedProcess) -> None:
        """Keep an ended process. Past the limit, the oldest of those that show the least makes room."""
        self._ended.append(process)
        if len(self._ended) > MOST_PROCESSES:
            least = min(
                self._ended, key=lambda ended: (bool(ended.note.error), bool(ended.failed), ended.noted_at)
            )
            self._ended.remove(least)


@contextlib.contextmanager
def program_watch(recorded_variables: str) -> Iterator[ProgramWatch]:
    with contextlib.ExitStack() as stack:
        try:
            folder = os.path.realpath(tempfile.mkdtemp(prefix="cudadoctor-run-"))
            stack.enter_context(start_cleaner(Path(folder)))
            watch = ProgramWatch(folder, recorded_variables)
        except OSError as error:
            raise NoScratchError(error) from None
        yield watch


def _ends_of(path: str, size: int) -> bytes:
    """The log, or only its two ends, since a loop of loads can write faster than we parse."""
    if size <= 2 * MOST_LOG:
        return read_bytes(path, 0, size)
    return b"\n".join([read_bytes(path, 0, MOST_LOG), read_bytes(path, size - MOST_LOG, MOST_LOG)])


def observe_program(
    examination: Examination, processes: Sequence[WatchedProcess], counts: Callable[[ProgramLoad], bool]
) -> tuple[Facts, ProgramUse]:
    """The facts, with the loads that `counts` chooses as needs of their packages."""
    facts, context = examination.facts, examination.context
    loads = dict(pair for process in processes for pair in _gpu_loads(process, examination))
    retraced: dict[str, LoadSimulation] = {}
    for load, described in loads.items():
        simulation = _simulation_of(load, examination)
        if simulation and load.path and counts(described):
            simulation.retrace(load, "error")
            retraced[simulation.installed.framework.name] = simulation
    if retraced:
        frameworks = tuple(
            _completed(framework, retraced.get(framework.name), context) for framework in facts.frameworks
        )
        installed = [simulation.installed for simulation in examination.simulations]
        facts = replace(
            facts, frameworks=frameworks, damage=tuple(find_damage(installed, frameworks, context))
        )
    modules = {module for process in processes for module in _modules_used(process, context)}
    used = [framework.name for framework in facts.frameworks if framework.module.partition(".")[0] in modules]
    return facts, ProgramUse(tuple(used), tuple(reversed(loads.values())))


def failed_import(examination: Examination, process: WatchedProcess) -> Framework | None:
    """The package in whose import the process died, with that as its live test, if blame finds a cause."""
    facts, note = examination.facts, process.note
    found = TracebackAnalysis(facts.frameworks, examination.context).blame_in_program(
        note.raised, process.loaded
    )
    if found is None or found[1].kind is None:
        return None
    imported, blame = found
    package = replace(imported.package, requires=imported.requires)
    unlisted = Framework(package.name, package, "", "any", "client", known=False, variants=(package.name,))
    framework = next((other for other in facts.frameworks if package.name in other.variants), unlisted)
    return replace(framework, steps=(TestStep("the program's import", "fail", note.error, blame=blame),))


def _gpu_loads(process: WatchedProcess, examination: Examination) -> Iterator[tuple[FailedLoad, ProgramLoad]]:
    context = examination.context
    for load in resolved(process.failed, context):
        lacking = os.path.basename(load.missing or load.name)
        if re.search(context.tables.imports.other_back_ends, f"{os.path.basename(load.name)} {lacking}"):
            continue
        is_cuda = context.copies.component_of(lacking) or context.tables.host.driver.owns_file(lacking)
        if is_cuda or (load.path and _is_gpu_software(load, examination)):
            symbol = _UNDEFINED.search(load.complaint or "")
            lacking = (symbol[1] or symbol[2]) if symbol else lacking
            has_reason = bool(load.missing or load.complaint or not load.path)
            message = load.message if has_reason else f"{load.path} did not load"
            is_replaced = _is_replaced(load, process, context)
            yield load, ProgramLoad(message, lacking, load.path, is_replaced, has_reason)


def _is_gpu_software(load: FailedLoad, examination: Examination) -> bool:
    names = [os.path.basename(path) for path in (load.path, load.requester) if path]
    return bool(_simulation_of(load, examination)) or any(map(examination.context.copies.component_of, names))


def _is_replaced(load: FailedLoad, process: WatchedProcess, context: DiscoveryContext) -> bool:
    if load.path is None:
        return stem_of(load.name) in map(stem_of, process.loaded)
    return any(are_siblings(load.path, context.copies.real.file(other), context) for other in process.loaded)


def _simulation_of(load: FailedLoad, examination: Examination) -> LoadSimulation | None:
    """The simulation of the package whose binary failed. None for an optional one: it is no cause."""
    owner = examination.context.packages.owner(load.path or "")
    for simulation in examination.simulations:
        installed = simulation.installed
        if owner in installed.own_packages:
            return None if load.path in installed.own_files(*installed.spec.optional_files) else simulation
    return None


def _completed(
    framework: Framework, simulation: LoadSimulation | None, context: DiscoveryContext
) -> Framework:
    if simulation is None:
        return framework
    seen = describe_framework(simulation, context)
    # What a watched import settled stays as it is, unless the program found it wanting.
    settled = {need.name: need for need in framework.needs if need.found and not need.load_error}
    needs = tuple(settled.get(need.name, need) for need in seen.needs)
    binaries = tuple(dict.fromkeys((*framework.binaries, *seen.binaries)))
    return replace(framework, needs=needs, unbound=seen.unbound, binaries=binaries)


def _modules_used(process: WatchedProcess, context: DiscoveryContext) -> Iterator[str]:
    """The top-level modules that it imported, or whose files it loaded or failed in.

    After a crash there is no list of modules, and a module whose import failed is not on it.
    """
    yield from process.note.modules
    paths = [*process.loaded, *(load.name for load in process.failed)]
    paths += _FRAME.findall(process.note.traceback)
    for folder in {os.path.dirname(os.path.normpath(path)) for path in paths if os.path.isabs(path)}:
        # A package's own folder can be a link, so each folder above is tried under its own name.
        while folder != (parent := os.path.dirname(folder)):
            if context.copies.real.folder(parent) in context.patient.environment.sys_path:
                yield os.path.basename(folder)
                break
            folder = parent
