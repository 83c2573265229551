"""`install`: add packages in the builds that fit the working GPU stack, on the rounds of `fix`.

`resolve` chooses the releases, and the search of `fix` rehearses them. What must be compiled comes in a round
of its own, since it is built against the rest. Nothing is kept unless every requirement is met.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.apply.system.failures import RepairError, StoppedError
from cudadoctor.distributions.requested import Requested
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import Compile, Install, RuleAdvice
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Fault, Plan, Step, Stopped
from cudadoctor.model.repairs import FixOutcome, Progress, Resolution
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.repair.consent import agreed_plan, named_packages
from cudadoctor.repair.dry_run import resolved_plan
from cudadoctor.repair.fix import repair
from cudadoctor.repair.index import NoIndexError, Resolver
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.makers import for_platform, has_source
from cudadoctor.repair.makers_plans import with_makers_asked
from cudadoctor.repair.other_wheels import compiled, may_compile
from cudadoctor.repair.planner import past_stubs
from cudadoctor.repair.planner import requested as planner
from cudadoctor.repair.rounds import Rounds

Choose = Callable[[Requested, Diagnosis], Resolution]
_MOST_ROUNDS = 4  # conda's packages, a framework from its makers, the rest, and one to spare


class _Choice(NamedTuple):
    plans: list[Plan]  # with the first as the guess. Empty where nothing fits, or all is to be compiled
    to_compile: Sequence[Dependency] = ()
    obstacles: Sequence[Attempt] = ()
    notes: Sequence[Attempt] = ()


def install(job: Job, requested: Requested, choose: Choose, *, repairs_all: bool = False) -> FixOutcome:
    """Meet the requirements, and repair the faults that they bring; with `repairs_all`, the others too."""
    # The index is slow to answer and imports are slow to run, so the two overlap.
    with ThreadPoolExecutor(1) as thread:
        early = None if job.options.quick else thread.submit(_early_choice, job, requested, choose)
        before = job.diagnose()
    before = job.with_origins(before)
    if not repairs_all:
        job = dataclasses.replace(job, leaves=frozenset(fault.key for fault in before.faults))
    installation = _Installation(job, requested, choose)
    with Rounds(job, before) as rounds:
        try:
            if installation.carry_out(rounds, early.result()(before) if early else None):
                repair(job, rounds)
        except (RepairError, OSError, DoctorError) as error:
            rounds.fail(error)
    outcome = rounds.outcome()
    if not (repairs_all or outcome.diagnosis.facts.frameworks):
        # That nothing here could use a GPU is no doubt about an install.
        outcome = replace(outcome, diagnosis=replace(outcome.diagnosis, gaps=()), unverified=())
    by_conda = planner.unmet_by_conda(requested.conda, before.facts)
    is_done = outcome.state == "repaired" or (outcome.state == "unchanged" and installation.is_met)
    return replace(
        outcome,
        remaining=(*outcome.remaining, *_left_out(requested)),
        installs=not repairs_all,
        unmet=() if is_done else (*by_conda, *(wanted.text for wanted in installation.unmet(before))),
    )


def planned(
    job: Job, before: Diagnosis, requested: Requested, choose: Choose, *, online: bool
) -> tuple[Plan, bool]:
    """The plan of a dry run, and whether it meets the requirements."""
    installation = _Installation(job, requested, choose)
    choice = installation.choice(before)
    if choice.obstacles:
        return Plan(tried=(*choice.notes, *choice.obstacles)), False
    plan = resolved_plan(job, before, choice.plans, rehearses=online) if choice.plans else Plan()
    was_resolved = plan.automatic and all(change.resolved is not None for change in plan.package_changes)
    fits = bool(was_resolved or (plan.steps and before.facts.environment.project)) or not choice.plans
    later = [Step(Compile(wanted.text, is_agreed=job.compile)) for wanted in choice.to_compile]
    named = {Dependency(text).name for text in plan.installs}
    if any(change.index for change in plan.package_changes):
        rest = [wanted.text for wanted in installation.unmet(before) if wanted.name not in named]
        later += [Step(RuleAdvice(f"`install` then goes on with {', '.join(rest)}."))] if rest else []
    steps = (*(plan.steps if fits else ()), *later, *_left_out(requested))
    is_met = fits and (job.compile or not choice.to_compile)
    return replace(plan, steps=steps, tried=(*choice.notes, *plan.tried)), is_met


def _early_choice(job: Job, requested: Requested, choose: Choose) -> Callable[[Diagnosis], _Choice | None]:
    """Choose by a quick diagnosis. The result gives that choice, if a full diagnosis leaves it valid."""
    quick = job.diagnose(quick=True)
    choice = None if quick.errors else _Installation(job, requested, choose).choice(quick)
    return lambda full: None if full.errors or full.facts.packages != quick.facts.packages else choice


class _Installation:
    def __init__(self, job: Job, requested: Requested, choose: Choose) -> None:
        self._job, self._requested, self._choose = job, requested, choose
        self._installed: set[str] = set()  # by our rounds, which is all that shows an address to be met
        self._conda_is_done = False
        self.is_met = False

    def unmet(self, diagnosis: Diagnosis) -> list[Dependency]:
        facts, wanted = diagnosis.facts, map(Dependency, self._requested.wheels)
        applying = [each for each in wanted if each.applies(facts.environment)]
        plain = [for_platform(Dependency(each.text.partition(";")[0].strip()), facts) for each in applying]
        return [
            each for each in plain if each.name not in self._installed and not planner.is_met(each, facts)
        ]

    def carry_out(self, rounds: Rounds, first: _Choice | None) -> bool:
        """Whether every requirement is met. If not, `rounds` knows why, and keeps nothing."""
        job, has_agreed = self._job, False
        for _ in range(_MOST_ROUNDS):
            choice, first = first or self.choice(rounds.diagnosis), None
            texts = [wanted.text for wanted in choice.to_compile]
            has_agreed = has_agreed or bool(texts and not choice.obstacles and may_compile(job, texts))
            if choice.obstacles or (texts and not has_agreed):
                advice = () if choice.obstacles else tuple(Step(Compile(text)) for text in texts)
                return rounds.give_up(Plan(advice, tried=(*choice.notes, *choice.obstacles)))
            if choice.plans and not self._apply(choice.plans, rounds, choice.notes):
                return False
            if not choice.plans:
                for wanted in choice.to_compile:
                    facts = rounds.diagnosis.facts
                    plan = planner.plan_of(
                        [planner.of_one_file([compiled(job, wanted, facts, needs_cuda=False)], facts)], facts
                    )
                    if not self._apply([job.for_project(plan, rounds.diagnosis)], rounds, ()):
                        return False
            if not self.unmet(rounds.diagnosis):
                self.is_met = True
                if rounds.done:
                    rounds.keep()
                return True
        raise StoppedError(Stopped("most-tries", limit=_MOST_ROUNDS))

    def choice(self, diagnosis: Diagnosis) -> _Choice:
        job, facts, tables = self._job, diagnosis.facts, tables_for(diagnosis)
        if not self._conda_is_done and (specs := planner.unmet_by_conda(self._requested.conda, facts)):
            if facts.environment.kind != "conda":
                raise DoctorError(
                    f"{facts.environment.prefix} is no conda environment, so it cannot take conda's "
                    f"{', '.join(specs)}. Name one with --env, or list the packages under `pip:`"
                )
            return _Choice([planner.plan_of((Install(spec, "conda") for spec in specs), facts)])
        if not (unmet := self.unmet(diagnosis)):
            return _Choice([])
        by_conda = planner.from_conda(unmet, facts, tables)
        choice = self._by_wheels(unmet, diagnosis)
        # The search falls back on wheels, but not on a compile or a refusal.
        is_alone = not choice.plans or choice.to_compile
        if by_conda and is_alone and not resolved_plan(job, diagnosis, [by_conda], rehearses=False).automatic:
            by_conda = None
        if by_conda:
            choice = _Choice([by_conda, *([] if choice.to_compile else choice.plans)])
        plans = [*choice.plans, *(past_stubs(plan, facts, tables) for plan in choice.plans[-1:])]
        plans = [job.for_project(plan, diagnosis) for plan in dict.fromkeys(plans)]
        return choice._replace(plans=with_makers_asked(plans, facts, job.options) if plans else [])

    def _by_wheels(self, unmet: Sequence[Dependency], diagnosis: Diagnosis) -> _Choice:
        job, facts, tables = self._job, diagnosis.facts, tables_for(diagnosis)
        job.listener.progress(Progress("asking"))
        files = [wanted for wanted in unmet if wanted.wheel_version]
        by_name = [wanted for wanted in unmet if not wanted.address]
        try:
            resolver = Resolver(facts, job.workspace, job.image)
            to_compile = resolver.needing_a_compiler(
                [each for each in by_name if not _has_known_builds(each, tables)]
            )
        except NoIndexError as error:
            raise DoctorError(f"the index could not be asked. {error}") from error
        except RepairError as error:
            return _Choice([], obstacles=[Attempt(Stopped("unsolvable", str(error)))])
        to_compile += [wanted for wanted in unmet if wanted.address and wanted not in files]
        asked = [wanted for wanted in by_name if wanted not in to_compile]
        direct = [planner.of_one_file([wanted.text], facts) for wanted in files]
        if not asked:
            return _Choice([planner.plan_of(direct, facts)] if direct else [], to_compile)

        names = {wanted.name for wanted in unmet}
        following = (
            f.package for f in facts.frameworks if f.extends in names and f.package.name not in names
        )
        asked += [Dependency(each.name) for each in following if each.off_index and has_source(each.name)]
        # What is met already still bounds the rest.
        met = (each for each in map(Dependency, self._requested.wheels) if each.name not in names)
        bounding = [each.text for each in met if each.specifier and not has_source(each.name)]
        resolution = self._choose(Requested([*(each.text for each in asked), *bounding]), diagnosis)
        notes = [Attempt(Stopped("error", note)) for note in resolution.about_sources]
        plans = list(planner.from_makers_index(resolution, asked, facts, tables))
        if resolution.fits:
            plans.append(planner.from_resolution(resolution, asked, direct, facts, tables))
            to_compile += [each for each in asked if each.name in resolution.without_wheel]
        elif "+" in (resolution.refusal or ""):  # the user's index lacks a labelled build
            plans += planner.from_labels(asked, facts, tables)
        if not plans:
            return _Choice([], obstacles=list(_obstacles(resolution)), notes=notes)
        return _Choice([plan for plan in plans if plan.steps], to_compile, notes=notes)

    def _apply(self, plans: Sequence[Plan], rounds: Rounds, notes: Sequence[Attempt]) -> bool:
        plans = [replace(plans[0], tried=(*notes, *plans[0].tried)), *plans[1:]]
        named = {name for plan in plans for name in named_packages(plan)}
        plan = agreed_plan(self._job, rounds.diagnosis, plans, named)
        if plan is None or not plan.automatic:
            return rounds.give_up(plan)
        rounds.apply(plans[0], plan)
        if rounds.verify().failures:
            return False
        self._conda_is_done = True
        self._installed |= {Dependency(text).name for text in plan.installs}
        return True


def _obstacles(resolution: Resolution) -> Iterator[Attempt]:
    if resolution.refusal:
        yield Attempt(Stopped("unsolvable", resolution.refusal))
    else:
        yield Attempt(Fault("new", resolution.diagnosis.errors[0]), resolution.culprits or None)
    if resolution.kept:
        yield Attempt(Stopped("kept", ", ".join(package.label for package in resolution.kept)))


def _has_known_builds(wanted: Dependency, tables: CudaTables) -> bool:
    """Whether its wheels are its makers', or have another name, as CuPy's do."""
    spec = tables.framework(wanted.name)
    return bool(tables.source_of(wanted.name)) or bool(
        spec and ("+" in wanted.specifier or any(row.manager == "pip" for row in spec.builds))
    )


def _left_out(requested: Requested) -> list[Step]:
    places = (f"{file}:{number}" for file, number in requested.skipped_lines)
    return [
        Step(RuleAdvice(f"Install {place} yourself, since it names no package of an index."))
        for place in places
    ]
