"""Plans with a wheel that the user's index lacks: from the package's makers, or compiled here."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.repairs import Progress
from cudadoctor.model.values import with_extras
from cudadoctor.repair import compiling
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.makers import has_source, makers_wheels
from cudadoctor.repair.makers_plans import with_makers_asked, with_notes
from cudadoctor.repair.planner.requested import of_one_file, plan_of

_OF_THE_BUILD = ("wrong-build", "gpu-unsupported", "driver-too-old")


def with_makers_first(job: Job, diagnosis: Diagnosis, plans: Sequence[Plan]) -> list[Plan]:
    """The plans, after one that takes unfit packages from their makers, unless their framework is to move."""
    plans = with_makers_asked(plans, diagnosis.facts, job.options)
    facts, moving = diagnosis.facts, {name for change in plans[0].package_changes for name in change.movable}
    steps, notes = Plan(), list[str]()
    for package, faults in _unfit_builds(job, diagnosis).items():
        parent = next((f.extends for f in facts.frameworks if f.package == package and f.extends), None)
        if package.irreplaceable or not has_source(package.name) or parent in moving:
            continue
        job.listener.progress(Progress("asking-makers", package.name))
        same = package.version.partition("+")[0]
        offers = makers_wheels(Dependency(package.name), facts, job.options, prefer=same)
        notes += [*offers.failures, *(() if offers.requirements else offers.third_parties)]
        if offers.requirements:
            plan = plan_of([of_one_file(offers.requirements, facts)], facts, [fault.key for fault in faults])
            steps = Plan((*steps.steps, *plan.steps))
    return with_notes([job.for_project(steps, diagnosis), *plans] if steps.automatic else plans, notes)


def without_framework_moves(job: Job, diagnosis: Diagnosis, plans: Sequence[Plan]) -> list[Plan]:
    """The plans less the last resort, which moves a framework for an add-on that can be compiled instead."""
    names = {package.name for package, _, _ in _compilable(job, diagnosis)}
    return [
        plan
        for plan in plans
        if plan is plans[0]
        or not any(s.serves_beside and s.beside in names for c in plan.package_changes for s in c.searches)
    ]


def compiled_repair(job: Job, diagnosis: Diagnosis) -> tuple[Diagnosis, Plan] | None:
    """The plan with each unfit package compiled, and the diagnosis by which it may be replaced."""
    unfit = list(_compilable(job, diagnosis))
    if not (unfit and may_compile(job, [source for _, source, _ in unfit])):
        return None
    facts = _as_replaceable(diagnosis.facts, [package for package, _, _ in unfit])
    steps: list[Step] = []
    for _, source, faults in unfit:
        install = of_one_file([compiled(job, Dependency(source), diagnosis.facts)], facts)
        steps += plan_of([install], facts, [fault.key for fault in faults]).steps
    return replace(diagnosis, facts=facts), job.for_project(Plan(tuple(steps)), diagnosis)


def may_compile(job: Job, requirements: Sequence[str]) -> bool:
    return job.compile or (not job.listener.is_unattended and job.listener.approves_compiling(requirements))


def compiled(job: Job, wanted: Dependency, facts: Facts, *, needs_cuda: bool = True) -> str:
    """The requirement of a wheel that is compiled for this environment. Raises RepairError."""
    wheel = compiling.build_wheel(
        wanted,
        facts,
        job.workspace,
        lambda line: job.listener.progress(Progress("compiling", line)),
        needs_cuda=needs_cuda,
    )
    return f"{with_extras(wanted.name, wanted.extras)} @ {wheel.as_uri()}"


def _compilable(job: Job, diagnosis: Diagnosis) -> Iterator[tuple[Package, str, list[Finding]]]:
    for package, faults in _unfit_builds(job, diagnosis).items():
        from_the_index = (
            None if package.irreplaceable else f"{package.name}=={package.version.partition('+')[0]}"
        )
        if source := compiling.source_of(package, diagnosis.facts) or from_the_index:
            yield package, source, faults


def _unfit_builds(job: Job, diagnosis: Diagnosis) -> dict[Package, list[Finding]]:
    """The wheels that another build of the same source could cure, with their errors."""
    unfit: dict[Package, list[Finding]] = {}
    for error in job.to_repair(diagnosis).errors:
        framework = diagnosis.facts.framework(error.subject)
        if framework is None or framework.package.manager != "pip" or framework.role == "client":
            continue
        has_source_code = not re.fullmatch(tables_for(diagnosis).wheels_only, framework.package.name)
        is_out_of_step = error.family == "package-mismatch" and framework.extends
        if has_source_code and (is_out_of_step or error.family in _OF_THE_BUILD):
            unfit.setdefault(framework.package, []).append(error)
    return unfit


def _as_replaceable(facts: Facts, packages: Sequence[Package]) -> Facts:
    labels = {package.label for package in packages}
    freed = (replace(each, irreplaceable=None) if each.label in labels else each for each in facts.packages)
    return replace(facts, packages=tuple(freed))
