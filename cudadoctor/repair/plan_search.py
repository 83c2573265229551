"""The search of `fix`: go through the plans and their candidates, until a rehearsal shows that one works."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from cudadoctor.apply.copy import NoCopyError
from cudadoctor.apply.installers.change import on_disk
from cudadoctor.apply.installers.uv import Release
from cudadoctor.apply.system.failures import RepairError, StoppedError, stop_if_disk_is_full
from cudadoctor.distributions.requirements import written_name
from cudadoctor.model.actions import PackageChange, Search, VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Fault, Plan, Reason, Step, Stopped, Unjudged, WouldMove
from cudadoctor.model.repairs import Progress
from cudadoctor.model.values import release
from cudadoctor.repair.downloads import require_space
from cudadoctor.repair.index import NoIndexError, Resolver
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.planner import without_packages
from cudadoctor.repair.planner.searches import searches_against
from cudadoctor.repair.planner.steps import command_of
from cudadoctor.repair.rehearsal import Rehearsal, Rehearsals
from cudadoctor.repair.releases import AskIndex
from cudadoctor.repair.search import (
    Budget,
    Candidates,
    Hold,
    Objection,
    Request,
    Trial,
    UnfitError,
    best_of,
    run_search,
)
from cudadoctor.repair.verdict import Round, judge, mends_error, new_faults, untried

MOST_TRIES = 12
MOST_BYTES = 10 * 10**9
_TRIES_FOR_BETTER = 2
_TRIES_BEFORE_A_PIN = 4  # the declared pins are nearly sure to work
_FAR_BACK = timedelta(days=270)  # about three releases of a framework
# Faults that lie in the release itself. A missing library, by contrast, can be supplied.
_OF_THE_RELEASE = ("package-mismatch", "unexplained", "wrong-build", "driver-too-old", "gpu-unsupported")


@dataclass
class PlanRequest:
    """A plan, as the search sees it. Its candidates are that plan with every move resolved."""

    plan: Plan
    before: Diagnosis
    resolver: Resolver
    # The step that installs each package which has moved in some candidate.
    _steps: dict[str, int] = field(default_factory=dict)

    @property
    def searches(self) -> list[Search]:
        return [search for change in self.plan.package_changes for search in change.searches]

    def resolve(self, holds: Mapping[str, Hold]) -> Plan:
        steps, earlier = list(self.plan.steps), list[VersionChange]()
        for number, step in enumerate(steps):
            if step.packages and step.safety != "manual":
                own = [hold for name, hold in holds.items() if self._step_of(name) == number]
                change = self._resolved(step, step.packages, own, earlier)
                earlier += change.resolved or ()
                self._steps |= {move.name: number for move in change.resolved or () if move.new}
                command = step.command and command_of(change, self.before.facts)
                steps[number] = replace(step, action=change, command=command)
        return replace(self.plan, steps=tuple(steps))

    def version_in(self, candidate: Plan, package: str) -> str | None:
        if any(package in map(written_name, change.named) for change in _installs(self.plan)):
            return None  # the plan itself says which release it wants
        moves = (move for change in _installs(candidate) for move in change.resolved or ())
        return next((move.new for move in moves if move.name == package), None)

    def index_for(self, search: Search) -> AskIndex:
        change = self.plan.steps[self._step_of(search.package)].packages

        def ask(requirement: str, *options: str) -> Release | None:
            if change is None or change.manager == "conda":
                return None
            return next(iter(self.resolver.releases([requirement], change.index, *options)), None)

        return ask

    def _step_of(self, package: str) -> int:
        for number, step in enumerate(self.plan.steps):
            searches = step.packages.searches if step.packages and step.safety != "manual" else ()
            if any(search.package == package for search in searches):
                return number
        return self._steps[package]

    def _resolved(
        self, step: Step, change: PackageChange, holds: Sequence[Hold], earlier: Sequence[VersionChange]
    ) -> PackageChange:
        """The change with all its moves, and with each held package as an exact requirement."""
        held = {hold.search.package: hold.search.within(*hold.bounds) for hold in holds}
        if not (change.named or held):
            return replace(change, resolved=(), download=0)  # its searches have not begun
        moves = (*change.moves, *(name for name in held if name not in change.moves and self._is_there(name)))
        kept = tuple(search.beside for search in change.searches if search.beside)
        asked = replace(change, named=(*change.named, *held.values()), moves=moves, searches=(), kept=kept)
        try:
            resolved = self.resolver.resolve(asked, earlier)
        except NoIndexError as error:
            raise UnfitError(Stopped("no-index", str(error))) from error
        except RepairError as error:
            raise UnfitError(Stopped("unsolvable", str(error))) from error
        others = [move.name for move in resolved.resolved or () if move.displaces]
        others = [name for name in others if name not in change.movable]
        if others and change.action == "install" and not mends_error(step, self.before):
            raise UnfitError(WouldMove(tuple(others), "warning"))
        for hold, move in itertools.product(holds, resolved.resolved or ()):
            if move.name == hold.search.package:
                held[move.name] = hold.search.within(*(b for b in hold.bounds if "@" in b), _exactly(move))
        return replace(resolved, named=(*change.named, *held.values()))

    def _is_there(self, package: str) -> bool:
        return self.before.facts.package(package) is not None


class PlanSearch:
    def __init__(
        self, job: Job, before: Diagnosis, plans: Sequence[Plan], may_move: Collection[str] | None = None
    ) -> None:
        """`may_move` are the frameworks that may move. It is None where someone is there to be asked."""
        self._job, self._before, self._may_move = job, before, may_move
        self._guess, self._waiting = plans[0], list(plans)
        self._resolver = Resolver(before.facts, job.workspace, job.image)
        self._begun: list[Candidates[Plan]] = []
        self._tried = list(self._guess.tried)
        self._rehearsals = Rehearsals(job, before.facts.environment, self._guess.project_edit)

    def __enter__(self) -> PlanSearch:
        return self

    def __exit__(self, *_: object) -> None:
        self._rehearsals.close()

    def offer(self, *, rehearses: bool = True) -> Plan:
        """The first candidate, resolved and not yet tried. Where the index cannot be asked, the guess."""
        if self._guess.package_changes:
            self._job.listener.progress(Progress("asking"))
        if rehearses and any(step.packages and needs_rehearsal(step) for step in self._guess.automatic):
            self._rehearsals.prepare()
        self._begin_next()
        if self._begun and (first := self._begun[0].current):
            return self._with_tried(first)
        is_unknown = lacks_index(self._tried[len(self._guess.tried)].reason)
        return self._with_tried(self._guess if is_unknown else without_packages(self._guess, self._before))

    def rehearsed(self, offered: Plan, *, may_touch: bool) -> Plan:
        """The candidate that works. `may_touch` lets it use the environment itself, if there is no copy."""
        if not (self._begun and offered.automatic):
            return offered
        may_touch = may_touch and bool(self._begun[0].request.searches)
        try:
            rehearsal = self._rehearsals.rehearsal(may_touch=may_touch)
        except NoCopyError as error:
            self._tried.append(Attempt(Stopped("no-copy", str(error))))
            return self._with_tried(offered)
        return self._with_tried(self._search(rehearsal))

    def _search(self, rehearsal: Rehearsal) -> Plan:
        budget = Budget(MOST_TRIES, _TRIES_FOR_BETTER, MOST_BYTES)
        while self._begun:
            candidates = self._begun.pop(0)
            most = _TRIES_BEFORE_A_PIN if self._pins_are_waiting else None
            rehearse = partial(self._rehearse, candidates.request, rehearsal, budget)
            trials = run_search(candidates, rehearse, budget, most)
            best = best_of(trials)
            for trial in trials:
                if trial is not best:
                    self._note((trial.failures or trial.flaws)[0].reason, trial.candidate)
            if best:
                return best.candidate
            if budget.exceeded:
                self._tried.append(Attempt(budget.exceeded))
                break
            self._begin_next()
        if self._resolver.unanswered:
            self._tried.append(Attempt(Stopped("no-index", self._resolver.unanswered)))
        return without_packages(self._guess, self._before)

    def _rehearse(
        self, request: Request[Plan], rehearsal: Rehearsal, budget: Budget, plan: Plan
    ) -> Trial[Plan]:
        """The candidate's trial. It is held to more than an applied repair: another release may be better."""
        require_space(plan.download, self._job.workspace.prefix)
        progress = Progress("rehearsing", requirements=plan.installs, number=budget.tries, total=MOST_TRIES)
        self._job.listener.progress(progress)
        try:
            after = rehearsal.play(plan, self._before.facts)
        except StoppedError as error:
            stop_if_disk_is_full(error)
            return Trial(plan, [Objection(error.reason)])

        edit, labels = plan.project_edit, {package.label for package in self._before.facts.packages}
        synced = {package.name for package in after.facts.packages if edit and package.label not in labels}

        def objection(reason: Reason) -> Objection:
            if not isinstance(reason, Fault):
                return Objection(reason)
            return Objection(reason, tuple(searches_against(reason.finding, after.facts, tables_for(after))))

        def is_about_the_candidate(fault: Fault) -> bool:
            names = [search.package for search in objection(fault).searches]
            return any(name in synced or request.version_in(plan, name) for name in names)

        rounds = [Round(self._before, self._guess, plan, after)]
        verdict = judge(rounds)
        brought = new_faults(self._before, after)
        own = list(filter(is_about_the_candidate, brought))
        failures = [*verdict.failures, *(fault for fault in own if fault.finding.family in _OF_THE_RELEASE)]
        flaws: list[Reason] = [*dict.fromkeys([*own, *(Fault("new", new) for new in verdict.new_warnings)])]
        flaws += [doubt for doubt in verdict.doubts if isinstance(doubt, Unjudged) and doubt.had_failed]
        plan = replace(plan, proven=not failures, is_faultless=not (failures or brought or verdict.doubts))
        has_rivals = request.searches or (edit and any(change.searches for change in edit.changes))
        if failures and not has_rivals and untried(self._job.plans(after)[0], rounds).automatic:
            # It is the first half of a repair, which a further round can finish.
            failures, flaws = [], failures
        return Trial(plan, list(map(objection, failures)), list(map(objection, flaws)))

    def _begin_next(self) -> None:
        """Begin the next plan that has a candidate. The declared pins come before an add-on of long ago."""
        environment = self._before.facts.environment
        while self._waiting and not self._begun:
            self._begun = self._begin(self._waiting.pop(0))
            if (
                self._begun
                and self._pins_are_waiting
                and _goes_far_back(self._begun[0], self._job, environment)
            ):
                self._begun[:0] = self._begin(self._waiting.pop())

    def _begin(self, plan: Plan) -> list[Candidates[Plan]]:
        """The plan's candidates, if it has any."""
        moved = {name for change in plan.package_changes for name in change.movable}
        frameworks = moved & base_packages(self._before.facts)
        if self._may_move is not None and (unnamed := sorted(frameworks.difference(self._may_move))):
            self._tried.append(Attempt(WouldMove(tuple(unnamed), "unnamed")))
            return []
        candidates = Candidates(PlanRequest(plan, self._before, self._resolver))
        candidates.begin()
        if candidates.current is None:
            self._note(next(iter(candidates.refusals), Stopped("no-release")), plan)
            return []
        return [candidates]

    @property
    def _pins_are_waiting(self) -> bool:
        return any(plan.restores_pins for plan in self._waiting)

    def _note(self, reason: Reason, plan: Plan) -> None:
        self._tried.append(Attempt(reason, None if lacks_index(reason) else plan.installs))

    def _with_tried(self, plan: Plan) -> Plan:
        return replace(plan, tried=tuple(dict.fromkeys(self._tried)))


def needs_rehearsal(step: Step) -> bool:
    return step.safety == "unsafe" or step.is_requested


def lacks_index(reason: Reason) -> bool:
    return isinstance(reason, Stopped) and reason.kind == "no-index"


def _goes_far_back(candidates: Candidates[Plan], job: Job, environment: Environment) -> bool:
    """Whether the current candidate follows a framework that was taken back under its add-on, and by far.

    An add-on that has a release for each of its framework's, as a table's guess shows, loses nothing by that.
    """
    request = candidates.request
    for pinning in (search for search in request.searches if search.pin and not search.guesses):
        version = candidates.current and request.version_in(candidates.current, pinning.package)
        if not (version and pinning.unfit and release(version) < release(pinning.unfit)):
            continue
        installed = {each.name: os.path.getmtime(each.record) for each in on_disk(job.workspace, environment)}
        if installed.get(pinning.beside or "", 0) <= installed.get(pinning.package, 0):
            continue  # the add-on came last, so it is the one that is out of place
        ask = request.index_for(pinning)
        found = (ask(f"{pinning.package}=={each}") for each in (version, pinning.unfit.partition("+")[0]))
        older, newer = (each and each.uploaded for each in found)
        if older and newer and newer - older > _FAR_BACK:
            return True
    return False


def _installs(plan: Plan) -> list[PackageChange]:
    return [change for change in plan.package_changes if change.action == "install"]


def _exactly(move: VersionChange) -> str:
    version = move.new or ""
    return f"={version.replace(' ', '=')}" if move.manager == "conda" else f"=={version}"
