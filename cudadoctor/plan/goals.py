"""Turn each goal into changes. A framework's CUDA line is chosen once, for all of its goals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.variables import VariableChange, with_changes
from cudadoctor.model.findings import Finding
from cudadoctor.model.plans import Goal
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.plan.builds import index_of, swap_build
from cudadoctor.plan.changes import Advice, Change, Draft, Install, Reinstall, Remove
from cudadoctor.plan.components import provide, upgrade
from cudadoctor.plan.search_path import prefer_own

_VARIABLE_ACTIONS: dict[str, Literal["set", "unset", "drop", "prepend"]] = {
    "set_variable": "set",
    "unset_variable": "unset",
    "drop_path": "drop",
    "add_path": "prepend",
}


def draft_of(findings: Sequence[Finding], facts: Facts, tables: CudaTables) -> Draft:
    goals = [goal for finding in findings for goal in finding.goals]
    swaps = {
        name: list(
            swap_build(framework, [g for g in goals if g.goal == "use_build" and g.of == name], facts, tables)
        )
        for name in dict.fromkeys(goal.of for goal in goals if goal.goal == "use_build")
        if (framework := facts.framework(name))
    }
    swapped = {
        name for name, changes in swaps.items() if any(isinstance(change, Install) for change in changes)
    }
    draft = Draft()
    for finding in findings:
        changes: list[Change] = []
        for goal in finding.goals:
            framework = facts.framework(goal.of)
            if goal.goal == "use_build":
                # An add-on moves with its framework, and a new build brings its own libraries.
                owner = framework.extends if framework and framework.extends in swapped else goal.of
                changes += swaps.get(owner, ())
            elif goal.goal != "manual" and goal.of not in swapped:
                changes += _changes(goal, facts, tables)
        changes = [change for change in changes if not _holds_already(change, facts)]
        if all(isinstance(change, Advice) for change in changes):
            changes += [Advice(goal.text) for goal in finding.goals if goal.text]
        for change in changes:
            draft.add(change, finding.rule)
    return draft


def _holds_already(change: Change, facts: Facts) -> bool:
    return isinstance(change, VariableChange) and with_changes(facts.variables, [change]) == facts.variables


def _changes(goal: Goal, facts: Facts, tables: CudaTables) -> Iterator[Change]:
    package, framework = facts.package(goal.package, goal.manager), facts.framework(goal.of)
    if goal.goal in _VARIABLE_ACTIONS and goal.variable:
        yield VariableChange(_VARIABLE_ACTIONS[goal.goal], goal.variable, goal.value or "")
    elif goal.goal == "provide" and framework and goal.component in tables.components:
        yield from provide(tables.components[goal.component or ""], framework, facts, tables)
    elif goal.goal == "upgrade" and framework and goal.component in tables.components:
        yield from upgrade(tables.components[goal.component or ""], goal.specifier, framework, facts, tables)
    elif goal.goal == "prefer_own" and framework:
        yield from (
            change for need in framework.needs if need.name == goal.value for change in prefer_own(need)
        )
    elif goal.goal == "constrain" and goal.package:
        manager = package.manager if package else goal.manager or "pip"
        yield Install(goal.package + (goal.specifier or ""), manager, moves=(package,) if package else ())
    elif goal.goal == "remove" and package:
        yield Remove(package)
    elif goal.goal == "reinstall" and package:
        yield Reinstall(package, index_of(package, tables))
