"""Turn each goal into actions. A framework's build is chosen once, for all of its goals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import (
    Action,
    GetToolkit,
    Install,
    OldToolkit,
    Reinstall,
    Remove,
    RestoreActivation,
    RuleAdvice,
    Search,
    SetVariable,
)
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange, with_changes
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.findings import FaultKey, Finding, Goal
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of
from cudadoctor.repair.planner.builds import swap_build
from cudadoctor.repair.planner.components import provide, shares_a_folder, upgrade, with_leftover_dependents
from cudadoctor.repair.planner.cuda_major import neighbours_majors
from cudadoctor.repair.planner.listed import add_requirement
from cudadoctor.repair.planner.search_path import drop_entry, drop_preload, prefer_own, without_user_site
from cudadoctor.repair.planner.searches import reconcile, within_bounds, without_conflict
from cudadoctor.repair.planner.sources import index_of, without_makers_builds
from cudadoctor.repair.planner.startup import load_by_path, with_hook
from cudadoctor.repair.planner.toolchains import set_up
from cudadoctor.repair.planner.windows import newer_runtime, python_headers

Swaps = Mapping[str | None, Sequence[Action]]  # what gives a framework another build, by its name
_ABOUT_LIBRARIES = ("provide", "upgrade", "prefer_own")
_VARIABLE_ACTIONS: dict[str, Literal["set", "unset", "prepend"]] = {
    "set_variable": "set",
    "unset_variable": "unset",
    "add_path": "prepend",
}


@dataclass
class Draft:
    """Actions as they are collected from many goals, each with its faults."""

    repairs: dict[Action, list[FaultKey]] = field(default_factory=dict)
    settles: dict[Action, list[FaultKey]] = field(default_factory=dict)
    # What a package that moves asks of others today. It counts only if that package stays after all.
    present_pins: dict[Action, list[FaultKey]] = field(default_factory=dict)

    def add(self, action: Action, faults: Iterable[FaultKey]) -> None:
        self.repairs.setdefault(action, []).extend(faults)

    def settle(self, fault: FaultKey, actions: Iterable[Action]) -> None:
        for action in actions:
            self.settles.setdefault(action, []).append(fault)

    @property
    def searches(self) -> list[Search]:
        return [search for search in map(_search_of, self.repairs) if search]


def draft_of(findings: Sequence[Finding], facts: Facts, tables: CudaTables) -> Draft:
    swaps, draft = swaps_for(findings, facts, tables), Draft()
    actions = {finding: _actions_for(finding, swaps, facts, tables) for finding in findings}
    for finding, own in actions.items():
        if move := move_that_voids(finding, chain.from_iterable(actions.values()), facts):
            draft.settle(finding.key, [move])
            for action in _actions_for(finding, {}, facts, tables):
                draft.present_pins.setdefault(action, []).append(finding.key)
        else:
            for action in own:
                draft.add(action, [finding.key])
    return draft


def move_that_voids(finding: Finding, actions: Iterable[Action], facts: Facts) -> Action | None:
    """The move of the package whose unmet pin the finding is. Its new release will have pins of its own."""
    framework, kinds = facts.framework(finding.subject), {goal.goal for goal in finding.goals}
    pinned = {goal.package for goal in finding.goals if goal.goal == "constrain"}
    if framework is None or "use_build" in kinds or not pinned - {framework.package.name}:
        return None
    for action in actions:
        search = _search_of(action)
        if search and search.package == framework.package.name and not search.bounds:
            return action
    return None


def with_sides_swapped(draft: Draft, facts: Facts) -> Draft | None:
    """The last resort: the searched packages stay, with their present pins, and what they work with moves."""
    searches = draft.searches
    plain = [action for action in draft.repairs if isinstance(action, Install) and not action.search]
    if plain or not searches or not all(search.beside for search in searches):
        return None
    staying = {search.package for search in searches}
    # A pin says more than a date.
    deciding = {search.beside: search for search in sorted(searches, key=lambda search: bool(search.pin))}
    swapped = Draft()
    for action, faults in draft.repairs.items():
        if isinstance(action, Install) and action.search:
            moved = _in_place_of(deciding[action.search.beside], action, facts)
            if moved is None:
                return None
            swapped.add(moved, faults)
        elif not (isinstance(action, Remove) and action.package.name in staying):
            swapped.add(action, faults)
    for action, faults in draft.present_pins.items():
        swapped.add(action, faults)
    return swapped


def with_neighbours_cuda(finding: Finding, facts: Facts, tables: CudaTables) -> Finding:
    """The finding with another build as its goal, where supplying its libraries would add a second CUDA."""
    wanted = [goal for goal in finding.goals if goal.goal == "provide"]
    framework = facts.framework(wanted[0].of) if wanted else None
    if framework is None or framework.extends or framework.package.manager != "pip":
        return finding
    own = major_of(framework.cuda)
    installed = set(filter(None, (tables.wheel_major(package.name) for package in facts.packages)))
    dependencies = map(Dependency, framework.package.requires)
    brings_its_own = any(tables.is_infrastructure(each.name) and not each.only_with for each in dependencies)
    if own is None or own in installed or brings_its_own or framework.package.irreplaceable:
        return finding
    components = filter(None, (tables.components.get(goal.component or "") for goal in wanted))
    would_clash = any(shares_a_folder(component, own, facts) for component in components)
    in_use = neighbours_majors(framework, facts) & installed
    shared = max(in_use or (installed if would_clash else ()), default=None)
    if shared is None:
        return finding
    goal = Goal("use_build", of=framework.name, cuda_major=shared)
    swap = swap_build(framework, [goal], facts, without_makers_builds(tables))
    installs = [action for action in swap if isinstance(action, Install)]
    # With no table of builds, only a search can tell whether there is one. That is worth it to avoid a clash.
    if not installs or any(install.index or (install.search and not would_clash) for install in installs):
        return finding
    return replace(finding, goals=(goal, *finding.goals))


def swaps_for(findings: Sequence[Finding], facts: Facts, tables: CudaTables) -> Swaps:
    goals = defaultdict(list)
    for finding in findings:
        for goal in finding.goals:
            if goal.goal == "use_build":
                goals[goal.of].append(goal)
    return {
        framework.name: list(swap_build(framework, goals[framework.name], facts, tables))
        for framework in filter(None, map(facts.framework, goals))
    }


def is_settled(finding: Finding, swaps: Swaps, facts: Facts) -> bool:
    """Whether a framework's new build ends the fault, since it brings its own libraries.

    If the fault outlasts the swap, the next diagnosis finds it.
    """
    swapped = {name for name in swaps if _is_swapped(name, swaps)}
    if any(goal.goal == "use_build" and goal.of in swapped for goal in finding.goals):
        return False  # it is a reason for the swap
    if finding.subject in swapped and finding.severity != "error":
        return True
    if any(goal.goal not in (*_ABOUT_LIBRARIES, "use_build", "manual", "remove") for goal in finding.goals):
        return False  # a variable would mislead the new build as well
    actions = [action for name in swapped for action in swaps[name]]
    leaving = {action.package.name for action in actions if isinstance(action, Remove)}
    goals = [goal for goal in finding.goals if goal.goal in _ABOUT_LIBRARIES]
    return bool(goals) and all(goal.of in swapped or _loaded_from(goal, facts) in leaving for goal in goals)


def _actions_for(finding: Finding, swaps: Swaps, facts: Facts, tables: CudaTables) -> list[Action]:
    actions: list[Action] = []
    for goal in finding.goals:
        framework = facts.framework(goal.of)
        if goal.goal == "use_build":
            # An add-on moves with its framework.
            owner = framework.extends if framework and _is_swapped(framework.extends, swaps) else goal.of
            actions += swaps.get(owner, ())
        elif goal.goal != "manual" and not _is_swapped(goal.of, swaps):  # a new build brings its own needs
            actions += _actions(goal, facts, tables)
    actions = [with_hook(action, facts, tables) for action in actions if not _holds_already(action, facts)]
    # The rule's own advice would add nothing to a step that names a whole toolkit.
    if all(
        action.safety == "manual" and not isinstance(action, GetToolkit | OldToolkit) for action in actions
    ):
        actions += [RuleAdvice(goal.text) for goal in finding.goals if goal.text]
    return actions


def _actions(goal: Goal, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    package, framework = facts.package(goal.package, goal.manager), facts.framework(goal.of)
    component = tables.components.get(goal.component or "")
    if (goal.goal, goal.variable) == ("set_variable", "PYTHONNOUSERSITE"):
        yield without_user_site(facts)
    elif goal.goal in _VARIABLE_ACTIONS and goal.variable:
        yield SetVariable(VariableChange(_VARIABLE_ACTIONS[goal.goal], goal.variable, goal.value or ""))
    elif goal.goal == "drop_path" and goal.variable:
        yield from drop_entry(goal.variable, goal.value or "", facts)
    elif (goal.goal, goal.component) == ("provide", "python-headers"):
        yield from python_headers(facts, tables)
    elif goal.goal == "newer_runtime" and framework:
        yield from newer_runtime(framework, facts)
    elif goal.goal == "provide" and framework and component:
        provided = without_conflict(list(provide(component, framework, facts, tables)), framework, facts)
        yield from _in_place_of_preload(provided, framework.need(component.name), facts)
    elif goal.goal == "upgrade" and framework and component:
        upgraded = list(upgrade(component, goal.specifier, framework, facts, tables))
        yield from _in_place_of_preload(upgraded, framework.need(component.name), facts)
    elif goal.goal == "prefer_own" and framework:
        for need in framework.needs:
            # A preloaded file need not bear the name by which it is needed.
            if goal.value in (need.name, need.found and need.found.name):
                yield from prefer_own(need, facts)
                if need.unreachable:
                    yield from load_by_path(need, need.unreachable.folder, framework, facts, tables)
    elif goal.goal == "add_requirement":
        yield add_requirement(goal, facts, tables)
    elif goal.goal == "restore_activation":
        yield RestoreActivation()
    elif goal.goal == "set_up_toolchain":
        for toolchain in facts.toolchains:
            if toolchain.name == goal.value:
                yield from set_up(toolchain, facts, tables)
    elif goal.goal == "constrain" and package:
        yield within_bounds(package, goal.specifier or "", framework, facts)
    elif goal.goal == "constrain" and goal.package:
        yield Install(goal.package + (goal.specifier or ""), goal.manager or "pip")
    elif goal.goal == "reconcile" and package and (other := facts.package(goal.value)):
        if other != package:
            yield reconcile(package, other, goal.specifier, facts)
    elif goal.goal == "remove" and package:
        yield from map(Remove, with_leftover_dependents(package, facts, tables))
    elif goal.goal == "reinstall" and package:
        # The index would not give the very same build.
        same = replace(package, irreplaceable=package.off_index) if package.off_index else package
        yield Reinstall(same, index_of(package, tables))


def _in_place_of_preload(actions: list[Action], need: NeededFile | None, facts: Facts) -> Iterator[Action]:
    """The actions, and the end of a preload that would beat the new package's library."""
    yield from actions
    installs = [action for action in actions if isinstance(action, Install)]
    if (
        installs
        and need
        and need.found
        and all(need.found.owner not in install.moves for install in installs)
    ):
        yield from drop_preload(need.found, facts)


def _in_place_of(search: Search, install: Install, facts: Facts) -> Install | None:
    """The install that moves the other side of the search. None where that one cannot be had again."""
    other = facts.package(search.beside)
    if other is None or other.irreplaceable:
        return None
    guesses = (search.pin,) if search.pin else ()
    wanted = Search(
        other.name,
        other.manager,
        other.version,
        search.pin,
        guesses,
        search.package,
        search.unfit,
        serves_beside=True,
    )
    return Install(wanted, other.manager, install.index, (other,))


def _search_of(action: Action) -> Search | None:
    return action.search if isinstance(action, Install) else None


def _is_swapped(name: str | None, swaps: Swaps) -> bool:
    return any(isinstance(action, Install) for action in swaps.get(name, ()))


def _holds_already(action: Action, facts: Facts) -> bool:
    if not isinstance(action, SetVariable):
        return False
    return with_changes(facts.variables, [action.change], facts.environment.platform) == facts.variables


def _loaded_from(goal: Goal, facts: Facts) -> str | None:
    """The package whose copy of the library the framework gets now."""
    framework = facts.framework(goal.of)
    for need in framework.needs if framework else ():
        is_named = need.name == goal.value or (goal.component and need.component == goal.component)
        if is_named and need.found and need.found.owner:
            return need.found.owner.name
    return None
