"""From goals to one plan. Pure: it needs no network and starts no installer.

goals.py turns each finding's goals into actions, with the other modules making the choices. steps.py then
judges which of them `fix` may take, and merges those into as few runs of an installer as can be.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from cudadoctor.distributions.installers import source_build_command
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import EditProject, GetBuild, Manual, Remove, RuleAdvice
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis, FaultKey, Finding
from cudadoctor.model.plans import Hindrance, Plan, Remedies, Step
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.repair.planner.components import leftover_wheels
from cudadoctor.repair.planner.goals import (
    Draft,
    draft_of,
    is_settled,
    move_that_voids,
    swaps_for,
    with_neighbours_cuda,
    with_sides_swapped,
)
from cudadoctor.repair.planner.projects import with_project_commands
from cudadoctor.repair.planner.sources import from_own_index, with_makers_builds, without_makers_builds
from cudadoctor.repair.planner.steps import command_of, steps_of

_FOR_A_WARNING = Hindrance("warning")


def make_plan(diagnosis: Diagnosis, tables: CudaTables) -> Plan:
    """The plan for all errors and warnings, as if no project's tool governed the packages."""
    return _plan(*_drafts(_on_one_cuda(diagnosis, tables), diagnosis.facts, tables), diagnosis.facts)


def plans_in_order(diagnosis: Diagnosis, tables: CudaTables) -> list[Plan]:
    """The plan, and those to fall back on.

    An application's missing requirements are resolved against the GPU stack, so they wait for the round
    after its packages have moved. They are also what is left to do where that cannot be repaired.
    """
    rest = tuple(finding for finding in diagnosis.findings if not finding.is_of_missing_requirements)
    if len(rest) == len(diagnosis.findings):
        return _plans_in_order(diagnosis, tables)
    plans = _plans_in_order(replace(diagnosis, findings=rest), tables)
    if not plans[0].package_changes:
        return [make_plan(diagnosis, tables)]
    missing = tuple(finding for finding in diagnosis.findings if finding.is_of_missing_requirements)
    only_missing = make_plan(replace(diagnosis, findings=missing), tables)
    return [*plans, only_missing] if only_missing.automatic and not plans[-1].restores_pins else plans


def _plans_in_order(diagnosis: Diagnosis, tables: CudaTables) -> list[Plan]:
    """The plans for the GPU stack.

    They take the wheels behind stubs, then another version from the user's index, then builds from their
    makers' index, then add-ons from the user's own, then add a second CUDA, and last move the framework.
    """
    facts = diagnosis.facts
    applied, advised = _drafts(_on_one_cuda(diagnosis, tables), facts, tables)
    plans = [_plan(applied, advised, facts)]
    plans.append(past_stubs(plans[0], facts, tables))
    if any(change.moves for change in plans[0].package_changes):
        on_own_index = make_plan(diagnosis, without_makers_builds(tables))
        if _repaired_by(on_own_index) >= _repaired_by(plans[0]):
            plans.append(on_own_index)
        plans += [make_plan(diagnosis, with_makers_builds(tables)), from_own_index(plans[0])]
        plans.append(_plan(*_drafts(diagnosis.faults, facts, tables), facts))
    if swapped := with_sides_swapped(applied, facts):
        has_pin = any(search.pin for search in applied.searches)
        plans.append(replace(_plan(swapped, advised, facts), restores_pins=has_pin))
    return list(dict.fromkeys(plans))


def past_stubs(plan: Plan, facts: Facts, tables: CudaTables) -> Plan:
    """The plan with its makers' index for each package of which the user's index may have only a stub."""
    steps = []
    for step in plan.steps:
        change = step.packages
        if change and change.manager == "pip" and change.action != "remove" and not change.index:
            sources = (tables.source_of(Dependency(text).name) for text in change.requirements)
            if index := next((source.index for source in sources if source and source.index), None):
                change = replace(change, index=index)
                step = replace(step, action=change, command=step.command and command_of(change, facts))
        steps.append(step)
    return replace(plan, steps=tuple(steps))


def offline_plan(diagnosis: Diagnosis, tables: CudaTables) -> Plan:
    """The plan as `fix --dry-run` shows it. In a project, it has the commands of the project's tool."""
    return with_project_commands(make_plan(diagnosis, tables), diagnosis.facts, tables)


def without_packages(plan: Plan, diagnosis: Diagnosis) -> Plan:
    """The plan where no release fits: what does not depend on the packages, and advice for the rest."""
    failed = [step for step in plan.automatic if step.packages or isinstance(step.action, EditProject)]
    blocked = {fault for step in failed for fault in step.repairs}
    kept = [step for step in plan.steps if step.safety == "manual" or blocked.isdisjoint(step.repairs)]
    advice = Draft()
    for finding in diagnosis.roots:
        if finding.key in blocked:
            for action in _advice_for(finding, diagnosis.facts):
                advice.add(action, [finding.key])
    return Plan((*kept, *steps_of(advice, diagnosis.facts)))


def remedies(diagnosis: Diagnosis, tables: CudaTables) -> Remedies:
    """Each root cause's part of the offline plan. A note, which `fix` leaves alone, gets advice."""
    if diagnosis.selections:
        return _remedies_of_a_lock(diagnosis, tables)
    facts, steps = diagnosis.facts, offline_plan(diagnosis, tables).steps
    parts = {}
    for finding in diagnosis.roots:
        if finding.severity == "info":
            parts[finding] = tuple(steps_of(draft_of([finding], facts, tables), facts, _FOR_A_WARNING))
        else:
            parts[finding] = tuple(step for step in steps if finding.key in (*step.repairs, *step.settles))
    return parts


def _remedies_of_a_lock(diagnosis: Diagnosis, tables: CudaTables) -> Remedies:
    """Each root cause's part of the plan for the first selection that has it."""
    waiting = {(root.key, root.message): root for root in diagnosis.roots if root.goals}
    parts: dict[Finding, Sequence[Step]] = dict.fromkeys(diagnosis.roots, ())
    for selection in diagnosis.selections:
        if own := [root for root in selection.roots if (root.key, root.message) in waiting]:
            planned = remedies(selection, tables)
            parts |= {waiting.pop((root.key, root.message)): planned[root] for root in own}
    return parts


def _repaired_by(plan: Plan) -> set[FaultKey]:
    return {fault for step in plan.automatic for fault in (*step.repairs, *step.settles)}


def _advice_for(finding: Finding, facts: Facts) -> list[Manual]:
    if texts := [goal.text for goal in finding.goals if goal.text]:
        return list(map(RuleAdvice, texts))
    addon = facts.framework(finding.subject)
    command = source_build_command(addon.package, facts.environment) if addon and addon.extends else None
    return [GetBuild(finding.subject, command=command)]


def _on_one_cuda(diagnosis: Diagnosis, tables: CudaTables) -> list[Finding]:
    errors = [with_neighbours_cuda(error, diagnosis.facts, tables) for error in diagnosis.errors]
    return [*errors, *diagnosis.warnings]


def _drafts(faults: Sequence[Finding], facts: Facts, tables: CudaTables) -> tuple[Draft, Draft]:
    """The actions to take, and those that are only advice: a warning is not worth a package's move."""
    errors = [fault for fault in faults if fault.severity == "error"]
    swaps, for_errors = swaps_for(errors, facts, tables), draft_of(errors, facts, tables).repairs
    void = [fault for fault in faults if move_that_voids(fault, for_errors, facts)]
    unsettled = [fault for fault in faults if fault in void or not is_settled(fault, swaps, facts)]
    risky = [
        fault for fault in unsettled if fault not in (*errors, *void) and _is_risky(fault, facts, tables)
    ]
    applied = draft_of([fault for fault in unsettled if fault not in risky], facts, tables)
    for fault in faults:
        if fault not in unsettled:
            applied.settle(fault.key, swaps.get(fault.subject) or chain.from_iterable(swaps.values()))
    return applied, draft_of(risky, facts, tables)


def _is_risky(finding: Finding, facts: Facts, tables: CudaTables) -> bool:
    """Whether its repair moves or removes anything but the NVIDIA wheels that an upgrade left behind."""
    unsafe = [action for action in draft_of([finding], facts, tables).repairs if action.safety == "unsafe"]
    leftovers = leftover_wheels(facts, tables) if unsafe else set()
    return not all(
        isinstance(action, Remove) and action.package.manager == "pip" and action.package.name in leftovers
        for action in unsafe
    )


def _plan(applied: Draft, advised: Draft, facts: Facts) -> Plan:
    steps = [*steps_of(applied, facts), *steps_of(advised, facts, _FOR_A_WARNING)]
    if with_sides_swapped(applied, facts):
        steps = [_naming_last_resort(step, facts) for step in steps]
    if facts.listed:
        steps = [_holding_frameworks(step, facts) for step in steps]
    return Plan(tuple(sorted(steps, key=lambda step: step.safety == "manual")))


def _holding_frameworks(step: Step, facts: Facts) -> Step:
    """The step, with a command that moves no framework where it adds an application's requirements."""
    change, missing = step.packages, {line.requirement for line in facts.listed if not line.installed}
    if not (change and step.command and missing.intersection(change.named)):
        return step
    held = (facts.package(name, "pip") for name in sorted(base_packages(facts).difference(change.moves)))
    pins = (f"{package.name}=={package.version}" for package in held if package)
    return replace(step, command=command_of(replace(change, named=(*change.named, *pins)), facts))


def _naming_last_resort(step: Step, facts: Facts) -> Step:
    """The step with each add-on's search saying that its framework may move instead."""
    if not step.packages or step.safety == "manual":
        return step
    parents = {addon.package.name: facts.framework(addon.extends) for addon in facts.frameworks}
    searches = []
    for search in step.packages.searches:
        parent = parents.get(search.package)
        searches.append(replace(search, may_swap=bool(parent and parent.package.name == search.beside)))
    return replace(step, action=replace(step.packages, searches=tuple(searches)))
