"""What Python's start-up can do in place of a change of variables, so that a repair needs no activation.

The loader has read its variables before any Python code runs. But it holds one library of each name, so a
library that is loaded by its path answers every later search for that name.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from cudadoctor.model.actions import Action, ExtendHook, SetVariable
from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.environment import Override, Preload, StartupHook, VariableChange
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.paths import path_under
from cudadoctor.model.plans import Plan
from cudadoctor.model.tables.cuda import CudaTables

# Read before the hook runs. It can only make up for these two, by editing sys.path.
_READ_EARLIER = ("LD_", "PYTHON")
_MADE_UP_FOR = (("drop", "PYTHONPATH"), ("set", "PYTHONNOUSERSITE"))


def with_hook(action: Action, facts: Facts, tables: CudaTables) -> Action:
    """The action, with the hook's part in it. A kernel's own file has the change, and needs no hook."""
    environment = facts.environment
    if not isinstance(action, SetVariable) or environment.kernel or not environment.hook_folder:
        return action
    change = action.change
    preloads = tuple(dict.fromkeys(_preloads(change, facts, tables)))
    if change.name == via.LD_LIBRARY_PATH:
        return replace(action, hook=StartupHook((), preloads, (change,))) if preloads else action
    is_too_late = change.name.startswith(_READ_EARLIER) and (change.action, change.name) not in _MADE_UP_FOR
    # The system's own tools run on a Python that its package manager owns.
    if is_too_late or environment.externally_managed:
        return action
    faulty = facts.variables.get(change.name) if change.action in ("set", "unset") else None
    # Windows reads PATH at each search. Python's own searches skip it, and take the folder instead.
    folders = tuple(dict.fromkeys(Preload(each.module, each.folder) for each in preloads))
    return replace(action, hook=StartupHook((Override(change, faulty),), folders, (change,)))


def load_by_path(
    need: NeededFile, folder: str, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    """The repair for a DLL that no variable can lead to."""
    if can_load_by_path(need, facts):
        preload = Preload(_top_level(framework), folder, _with_parts(need, tables))
        yield ExtendHook(StartupHook(preloads=(preload,)))


def can_load_by_path(need: NeededFile, facts: Facts) -> bool:
    environment = facts.environment
    return environment.platform == "win32" and need.kind == "library" and bool(environment.hook_folder)


def one_to_repair(activated: Diagnosis, direct: Diagnosis, plan: Plan) -> Diagnosis:
    """The diagnosis of a directly started Python, whose plan this is, if the hook lacks a saved repair.

    Else that of the activated one, in which only the changes that the other misses are still pending.
    """
    environment = activated.facts.environment
    steps = [step for step in plan.steps if step.variable in environment.pending]
    hook = environment.hook or StartupHook()
    if any(step.hook and hook.merged(step.hook) != hook for step in steps):
        return direct
    known = {fault.key for fault in activated.faults}
    further = {fault.severity for fault in direct.faults if fault.key not in known}
    missed = tuple(step.variable for step in steps if step.variable) or environment.pending
    facts = replace(activated.facts, environment=replace(environment, pending=missed if further else ()))
    return replace(activated, facts=facts, needs_activation="error" in further)


def _preloads(change: VariableChange, facts: Facts, tables: CudaTables) -> Iterator[Preload]:
    """The libraries that each framework gets after the change, and does not get now."""
    for framework in facts.frameworks:
        for need in framework.needs:
            if need.kind == "library" and need.path_variable == change.name:
                own = [copy.folder for copy in (need.installed, need.unreachable) if copy]
                folders = own if need.found else [*own, *_wheel_folders(need, facts, tables)]
                if folder := _new_folder(change, need.found, folders):
                    for module in (_top_level(framework), *_holder(need.needed_by, facts)):
                        yield Preload(module, folder, _with_parts(need, tables))
        for unbound in framework.unbound:
            # Any earlier import may load the system's libstdc++, and then it is too late.
            if unbound.better and unbound.supplier != "system" and change.name == via.LD_LIBRARY_PATH:
                better = unbound.better
                if _new_folder(change, unbound.provider, [better.folder]):
                    yield Preload(_top_level(framework), better.folder, (better.name,))


def _new_folder(change: VariableChange, found: LocatedFile | None, folders: Iterable[str]) -> str | None:
    """Of the folders with a fitting copy, the one that the change lets win over `found`."""
    if found and found.preloaded:
        return None
    others = [folder for folder in folders if not found or folder != found.folder]
    if change.action == "prepend":
        return change.value if change.value in others else None
    is_dropped = found and (found.variable, found.entry) == (change.name, change.value)
    return others[0] if is_dropped and others else None


def _wheel_folders(need: NeededFile, facts: Facts, tables: CudaTables) -> list[str]:
    """Where the library will be, if the same plan installs its wheel."""
    releases = tables.components[need.component].releases if need.component else {}
    fitting = [row for major, row in releases.items() if need.cuda_major in (None, major)]
    return [path_under(facts.environment.site_packages[0], row.folder) for row in fitting if row.folder]


def _with_parts(need: NeededFile, tables: CudaTables) -> tuple[str, ...]:
    """A library's parts come along, since not every release finds them in its own folder."""
    parts = tables.components[need.component].parts_of(need.name, "*") if need.component else []
    return need.name, *(name for name, _ in parts)


def _holder(binary: str | None, facts: Facts) -> list[str]:
    """The top-level package that holds the binary. A program may import that first, as cupy_backends."""
    site = path_under(facts.environment.site_packages[0], "")
    name = binary.removeprefix(site).partition("/")[0] if binary else ""
    return [name] if name.isidentifier() and name != "nvidia" else []


def _top_level(framework: Framework) -> str:
    return framework.module.partition(".")[0]
