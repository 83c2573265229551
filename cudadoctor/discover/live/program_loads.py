"""Which packages a watched program used, and which of its failed loads are about the GPU.

Most failed loads mean nothing: packages ask for many names in turn, and for optional plug-ins. Those that are
left can be played again in the simulation, as an import's are, so that the rules judge them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.examination import Examination
from cudadoctor.discover.frameworks.damage import find_damage
from cudadoctor.discover.frameworks.inferred import are_siblings
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.simulator import describe_framework
from cudadoctor.discover.live.failed_loads import resolved
from cudadoctor.discover.live.program_watch import WatchedProcess
from cudadoctor.discover.loader.glibc_log import FailedLoad
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.program import ProgramLoad, ProgramUse
from cudadoctor.model.paths import stem_of

_FRAME = re.compile(r'File "(.+)", line \d+')
_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)|version \W(\S+)\W not found")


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
