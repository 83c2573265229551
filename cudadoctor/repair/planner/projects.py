"""A plan's package changes, as the commands of the tool whose lock file governs the environment."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.model.actions import EditProject, FixAgain, MakeLinks, PackageChange, ToolCommand
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Project
from cudadoctor.model.facts.packages import FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.model.findings import FaultKey
from cudadoctor.model.paths import is_under
from cudadoctor.model.plans import Hindrance, Plan, Step
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.repair.planner.project_edits import edits_for
from cudadoctor.repair.planner.project_tools import TOOLS


def with_project_commands(plan: Plan, facts: Facts, tables: CudaTables) -> Plan:
    """The plan with the tool's commands for the user to run. Its next sync would revert any other repair."""
    project, governed = facts.environment.project, _governed(plan)
    if project is None or not governed:
        return plan
    faults, settled = _faults(governed), _settled(governed)
    if project.folder:
        commands = project_commands(_changes(governed), project, facts, tables)
        steps = [Step(command, faults, command.command, settles=settled) for command in commands]
    else:
        steps = [replace(step, hindrance=Hindrance("no-project", project.tool)) for step in governed]
    waiting = []
    for step in (step for step in plan.steps if step not in governed):
        is_related = not set(step.repairs).isdisjoint(faults)
        if is_related and _points_at_packages(step, facts):
            waiting.append(step)
        elif is_related and step.packages:  # a reinstall has to follow the sync
            steps.append(replace(step, hindrance=step.hindrance or Hindrance("incomplete")))
        else:
            steps.append(step)
    steps += [Step(FixAgain(), _faults(waiting))] if waiting else []
    return replace(plan, steps=tuple(sorted(steps, key=lambda step: step.safety == "manual")))


def with_project_edit(plan: Plan, facts: Facts, tables: CudaTables) -> Plan:
    """The plan of `fix --project`, whose first step edits, locks and syncs."""
    project, governed = facts.environment.project, _governed(plan)
    if project is None or not governed or not project.folder:
        return with_project_commands(plan, facts, tables)
    changes = _changes(governed)
    edits = edits_for(changes, project, facts, tables)
    tool = TOOLS[project.tool](project, facts.environment)
    commands = [edit.command for edit in tool.edit(edits)]
    if not all(commands):
        return with_project_commands(plan, facts, tables)
    removals = [change for change in changes if (change.manager, change.action) == ("pip", "remove")]
    asked = {entry.name for entry in (*edits.added, *edits.held)}
    spared = [each.name for each in facts.packages if _is_users_own(each) and each.name not in asked]
    edit = EditProject(
        project.tool,
        tuple(changes),
        commands=(*filter(None, commands), tool.lock()),
        sync=tool.install(edits.in_use, spared),
        removals=(*(name for change in removals for name in change.named), *edits.local_builds),
    )
    first = Step(edit, _faults(governed), settles=_settled(governed))
    return replace(plan, steps=(first, *(step for step in plan.steps if step not in governed)))


def project_commands(
    changes: Sequence[PackageChange], project: Project, facts: Facts, tables: CudaTables
) -> list[ToolCommand]:
    edits = edits_for(changes, project, facts, tables)
    tool = TOOLS[project.tool](project, facts.environment)
    return [*tool.edit(edits), ToolCommand(project.tool, "sync", command=tool.sync(edits))]


def _points_at_packages(step: Step, facts: Facts) -> bool:
    """Whether it would lead nowhere before they are installed, and could hide a toolkit that half works."""
    change, environment = step.variable, facts.environment
    if change and change.action in ("set", "prepend"):
        return any(
            is_under(change.value, folder) for folder in (environment.prefix, *environment.site_packages)
        )
    return isinstance(step.action, MakeLinks)


def _is_users_own(package: Package) -> bool:
    """Whether it is an editable or another install that the lock's release must not replace."""
    origin = package.irreplaceable or package.off_index
    return package.manager == "pip" and origin not in (None, FROM_AN_INDEXES_SOURCE)


def _governed(plan: Plan) -> list[Step]:
    return [step for step in plan.automatic if step.packages and step.packages.action != "reinstall"]


def _changes(steps: Sequence[Step]) -> list[PackageChange]:
    return [step.packages for step in steps if step.packages]


def _faults(steps: Sequence[Step]) -> tuple[FaultKey, ...]:
    return tuple(dict.fromkeys(fault for step in steps for fault in step.repairs))


def _settled(steps: Sequence[Step]) -> tuple[FaultKey, ...]:
    return tuple(fault for step in steps for fault in step.settles)
