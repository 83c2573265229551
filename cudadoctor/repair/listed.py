"""Ask the index which of an application's missing requirements can be added, so that none blocks the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.apply.system.failures import InstallerError, RepairError
from cudadoctor.discover.environment.applications import layouts
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.listed import ListedRequirement
from cudadoctor.model.findings import Diagnosis, Finding, Goal
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.repair.index import NO_WHEEL, NoIndexError, Resolver
from cudadoctor.repair.planner.listed import bounds_to_keep

_LONGEST_REASON = 400


def with_refused_lines(diagnosis: Diagnosis, resolver: Resolver, tables: CudaTables) -> Diagnosis:
    """The diagnosis with the reason in each goal that cannot be met. As it is, if no index answers."""
    listed = diagnosis.facts.listed
    asked = {(fault.subject, text) for fault in diagnosis.faults for text in fault.additions}
    missing = [line for line in listed if (line.owner, line.requirement) in asked]
    trial = _Trial(diagnosis.facts, resolver, tables)
    try:
        refused = dict(trial.refused([line for line in missing if not line.of_plug_in]))
        # A package that has to move anyway goes where the application wants it.
        unmet = (
            line for line in listed if not (line.met or line.of_plug_in or line.fights or line.elsewhere)
        )
        moving = [line for line in unmet if line.name in trial.displaced]
        unfit = dict(trial.refused(moving))
        refused |= trial.refused([line for line in missing if line.of_plug_in])
    except NoIndexError:
        return diagnosis
    along = [line for line in moving if line not in unfit]
    findings = (
        _with_answers(finding, refused, along) if finding.additions else finding
        for finding in diagnosis.findings
    )
    return replace(diagnosis, findings=tuple(findings))


def _with_answers(
    finding: Finding, refused: Mapping[ListedRequirement, str], along: Sequence[ListedRequirement]
) -> Finding:
    texts = {
        line.requirement: f"{line.requirement} is left out, because {reason} It is asked for by {line.place}"
        for line, reason in refused.items()
        if line.owner == finding.subject
    }
    # The rule's general advice has no value, and would add nothing to a reason.
    goals = [goal for goal in finding.goals if goal.value or not texts]
    goals = [replace(goal, text=texts.get(goal.value or "", goal.text)) for goal in goals]
    goals += [
        Goal("add_requirement", value=line.requirement) for line in along if line.owner == finding.subject
    ]
    return replace(finding, goals=tuple(goals))


class _Trial:
    """The lines that resolve together. Most do, so they are tried at once, and halved where they fail."""

    def __init__(self, facts: Facts, resolver: Resolver, tables: CudaTables) -> None:
        self._facts, self._resolver, self._tables = facts, resolver, tables
        self._constraints = bounds_to_keep(facts, tables)
        self._accepted: tuple[str, ...] = ()
        self.displaced: set[str] = set()

    def refused(self, lines: Sequence[ListedRequirement]) -> Iterator[tuple[ListedRequirement, str]]:
        reason = self._take(lines) if lines else None
        if reason and len(lines) == 1:
            yield lines[0], reason
        elif reason:
            yield from self.refused(lines[: len(lines) // 2])
            yield from self.refused(lines[len(lines) // 2 :])

    def _take(self, lines: Sequence[ListedRequirement]) -> str | None:
        """Accept the lines, or say why not."""
        named = tuple(dict.fromkeys((*self._accepted, *(line.requirement for line in lines))))
        try:
            change = self._resolver.resolve(
                PackageChange("pip", "install", named, constraints=self._constraints)
            )
        except RepairError as error:
            return _why_unsolvable(error, lines[0])
        moves = [move for move in change.resolved or () if move.name not in self.displaced]
        for move in moves:
            if harm := self._harm(move, may_displace=not lines[0].of_plug_in):
                return harm
        self._accepted = named
        self.displaced |= {move.name for move in moves if move.displaces}
        return None

    def _harm(self, move: VersionChange, *, may_displace: bool) -> str | None:
        frameworks = self._facts.frameworks
        is_held = self._tables.is_infrastructure(move.name) or any(
            move.name in f.variants for f in frameworks
        )
        if move.displaces and (is_held or not may_displace):
            return f"it would replace {move.name} {move.old} with {move.new}."
        for framework in frameworks if move.old is None else ():
            spec = self._tables.framework(framework.name)
            families = [*layouts().interchangeable, "|".join(spec.packages if spec else ())]
            if any(re.fullmatch(f, move.name) and re.fullmatch(f, framework.package.name) for f in families):
                return f"it would bring {move.name}, which overwrites {framework.package.label}."
        return None


def _why_unsolvable(error: RepairError, line: ListedRequirement) -> str:
    said = error.said if isinstance(error, InstallerError) else str(error)
    if source := NO_WHEEL.search(said):
        return (
            f"the index has {source[1]} only as source code, "
            f'which `cudadoctor install "{line.requirement}"` can build.'
        )
    if line.further:
        return (
            f"your index has nothing that fits, and `fix` does not ask {line.further}, which its file adds."
        )
    if unknown := re.search(r"(\S+)\s+was\s+not\s+found\s+in\s+the\s+package\s+registry", said):
        return f"the index has no {unknown[1]}."
    words = " ".join(re.sub(r"[─-▿×]|hint:(?s:.*)", " ", said).split())
    words = re.sub(r".*No solution found when resolving dependencies:?( cause:)?", "", words).strip()
    return f"the index has nothing that fits what is installed. {words[:_LONGEST_REASON]}"
