"""Merge the drafted changes into steps: one run of an installer for each kind of change."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.distributions.installers import command_for
from cudadoctor.distributions.projects import project_command
from cudadoctor.expressions.templates import listed
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Manager, Package
from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.model.plans import PackageChange, Safety, Step
from cudadoctor.model.values import major_of
from cudadoctor.plan.changes import Advice, Change, Draft, Install, Reinstall, Remove

_VARIABLE_WORDS = {
    "set": "Set {name} to {value}",
    "unset": "Unset {name}",
    "drop": "Drop {value} from {name}",
    "prepend": "Put {value} first on {name}",
}


def steps_of(draft: Draft, facts: Facts) -> list[Step]:
    steps = [_package_step(changes, draft, facts) for changes in _runs(draft)]
    # Half of a repair, such as a removal without its reinstall, is worse than none.
    blocked = {rule for step in steps if step.safety == "manual" for rule in step.resolves}
    steps = [as_advice(step) if blocked & set(step.resolves) else step for step in steps]
    for change in draft.reasons:
        if isinstance(change, VariableChange):
            words = _VARIABLE_WORDS[change.action].format(
                name=change.name, value=change.value or "the empty entry"
            )
            steps.append(Step(words, "safe", draft.rules([change]), variable=change))
    return steps + [Step(c.text, "manual", draft.rules([c])) for c in draft.reasons if isinstance(c, Advice)]


def as_advice(step: Step) -> Step:
    return replace(step, safety="manual", packages=None, variable=None)


def _runs(draft: Draft) -> list[list[Change]]:
    """Removals come first: they delete files that another package shares. Reinstalls put those back."""
    removed = {change.package for change in draft.reasons if isinstance(change, Remove)}
    runs: dict[tuple[int, Manager, str], list[Change]] = defaultdict(list)
    for change in draft.reasons:
        if isinstance(change, Remove):
            runs[0, change.package.manager, ""].append(change)
        elif isinstance(change, Install):
            runs[1, change.manager, change.index or ""].append(change)
        elif isinstance(change, Reinstall) and change.package not in removed:
            runs[2, change.package.manager, change.index or ""].append(change)
    return [runs[key] for key in sorted(runs)]


def _package_step(changes: list[Change], draft: Draft, facts: Facts) -> Step:
    change, touched = _merged(changes, facts)
    safety: Safety = "unsafe" if change.action == "remove" or change.moves else "safe"
    description = f"{change.action.capitalize()} {listed(change.requirements)}"
    description += f" from {change.index}" if change.index else ""
    pin = facts.package("cuda-version", "conda")
    command = command_for(change, facts.environment, pin.version if pin else None)
    step = Step(description, safety, draft.rules(changes), command, change)
    project = facts.environment.project
    if lost := next((package for package in touched if package.irreplaceable), None):
        why = f"{lost.name} is {lost.irreplaceable}, and could not be had again"
    elif outside := next((p for p in touched if not _is_inside(p, facts)), None):
        why = f"{outside.name} lies outside the environment, in {outside.location}"
        step = replace(step, command=None)
    elif project and change.action != "reinstall":
        why = f"{project.tool} manages this environment, so run it in {project.folder}"
        step = replace(step, command=project_command(change, project))
    elif step.command is None:
        why = f"no installer for {change.manager} packages was found on PATH"
    else:
        return step
    return replace(as_advice(step), description=f"{description} ({why})")


def _is_inside(package: Package, facts: Facts) -> bool:
    return package.manager == "conda" or package.location == facts.environment.site_packages[0]


def _merged(changes: list[Change], facts: Facts) -> tuple[PackageChange, list[Package]]:
    """The change, and the installed packages that it would replace."""
    installs = [change for change in changes if isinstance(change, Install)]
    if installs:
        manager, moves = (
            installs[0].manager,
            list(dict.fromkeys(p for change in installs for p in change.moves)),
        )
        requirements = tuple(_with_extras_merged([change.requirement for change in installs]))
        override = _cuda_for_conda(requirements, facts) if manager == "conda" else None
        names = tuple(package.name for package in moves)
        return PackageChange(manager, "install", requirements, names, installs[0].index, override), moves
    packages = [change.package for change in changes if isinstance(change, Remove | Reinstall)]
    manager = packages[0].manager
    if isinstance(first := changes[0], Reinstall):
        pins = (
            f"{p.name}={p.version}={p.build}" if manager == "conda" else f"{p.name}=={p.version}"
            for p in packages
        )
        override = _cuda_for_conda((), facts) if manager == "conda" else None
        return PackageChange(
            manager, "reinstall", tuple(pins), index=first.index, cuda_override=override
        ), packages
    return PackageChange(manager, "remove", tuple(package.name for package in packages)), packages


def _with_extras_merged(requirements: list[str]) -> Iterator[str]:
    extras: dict[tuple[str, str], set[str]] = defaultdict(set)
    for requirement in requirements:
        name, extra, rest = (*re.split(r"\[|\]", requirement), "", "")[:3]
        extras[name, rest] |= {extra} - {""}
    for (name, rest), names in extras.items():
        yield f"{name}[{','.join(sorted(names))}]{rest}" if names else name


def _cuda_for_conda(requirements: tuple[str, ...], facts: Facts) -> str | None:
    """Where there is no driver, conda's solver must be told which one to assume."""
    if not facts.build:
        return None
    asked = re.search(r"cuda(?:-version=)?(\d\d)", " ".join(requirements))
    pin = facts.package("cuda-version", "conda")
    major = asked[1] if asked else pin and major_of(pin.version)
    return facts.driver.cuda or (f"{major}.9" if major else None)
