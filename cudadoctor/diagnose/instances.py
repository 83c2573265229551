"""Join the facts into the things that rules are stated over."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cudadoctor.diagnose.fit import fit
from cudadoctor.diagnose.relations import rival_of, splits_of
from cudadoctor.diagnose.scopes import common_scope, framework_scope
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects import Compiler
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Severity, milder, release

EVERYTHING = "environment"
KERNEL_TEST = "kernel test"


@dataclass(frozen=True)
class Instance:
    kind: Subject
    subject: str
    scope: dict[str, object]
    stakes: Severity = "error"  # the worst that a finding about it can be
    parents: frozenset[str] = frozenset({EVERYTHING})  # the subjects whose faults can cause its own
    # As a cause, it explains only what involves one of these packages; as an effect, these are involved.
    packages: frozenset[str] | None = None

    def about(self, kind: Subject, stakes: Severity = "error", **scope: object) -> Instance:
        return replace(self, kind=kind, scope=self.scope | scope, stakes=milder(self.stakes, stakes))


def instances_of(facts: Facts, tables: CudaTables) -> Iterator[Instance]:
    gpu_users = gpu_frameworks(facts)
    root = Instance("environment", EVERYTHING, common_scope(facts, gpu_users, tables))
    yield root
    yield from (replace(root.about("gpu", gpu=gpu), subject=f"GPU {gpu.index}") for gpu in facts.driver.gpus)
    for framework in facts.frameworks:
        if framework.name in gpu_users or (facts.gpu_meant and framework.known):
            stakes: Severity = "error" if framework.name in gpu_users else "info"
            scope = root.scope | framework_scope(framework, facts, tables)
            parents = frozenset({EVERYTHING, KERNEL_TEST, framework.extends or EVERYTHING})
            base = Instance("framework", framework.name, scope, stakes, parents)
            others = [f for f in facts.frameworks if f.name in gpu_users and f is not framework]
            yield base
            yield from _parts(base, framework, others, tables)
            yield from _against_gpus(base, framework, facts, tables)
            yield from (base.about("test", test=step, tested=framework.label) for step in framework.rungs)
    yield from _package_faults(root, facts, gpu_users)
    for ladder in facts.ladders:
        test = replace(root, subject=KERNEL_TEST, parents=root.parents | set(ladder.frameworks))
        yield from (test.about("test", test=step, tested="CUDA") for step in ladder.rungs)


def _parts(
    base: Instance, framework: Framework, others: list[Framework], tables: CudaTables
) -> Iterator[Instance]:
    def involving(instance: Instance, *copies: LocatedFile | None, also: Package | None = None) -> Instance:
        owners = [also, *(copy.owner for copy in copies if copy)]
        return replace(instance, packages=frozenset([*framework.variants, *(o.name for o in owners if o)]))

    paths = {need.found.path: need.found for need in framework.needs if need.found}
    for need in framework.needs:
        instance = base.about("need", need.stakes, need=need, rival=rival_of(need, others))
        yield involving(
            instance, need.found, need.installed, paths.get(need.needed_by or ""), also=need.recorded_by
        )
    for unbound in framework.unbound:
        yield involving(
            base.about("unbound", unbound.stakes, unbound=unbound), unbound.provider, unbound.requester
        )
    for split in splits_of(framework.needs, tables):
        yield involving(
            base.about("split", split.other.stakes, split=split), split.own.found, split.other.found
        )
    for requirement in framework.requirements:
        yield base.about("requirement", requirement.stakes or "error", requirement=requirement)


def _against_gpus(
    base: Instance, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Instance]:
    compiler = framework.need(framework.compiler) if framework.compiler else None
    for gpu in facts.driver.gpus:
        for code in framework.code:
            if result := fit(code, framework, gpu, tables):
                yield base.about("code", gpu=gpu, code=result)
        if compiler and compiler.found and gpu.capability:
            yield base.about(
                "compiler", gpu=gpu, compiler=Compiler(compiler, tables.architecture(gpu.capability))
            )


def _package_faults(root: Instance, facts: Facts, gpu_users: set[str]) -> Iterator[Instance]:
    """Their subject is the framework that suffers, so that its faults make one finding."""

    def suffered(instance: Instance, users: tuple[str, ...], *packages: Package) -> Instance:
        subject = next((user for user in users if user in gpu_users), None)
        return replace(
            instance,
            subject=subject or packages[0].name,
            stakes="error" if subject else "info",
            packages=frozenset(package.name for package in packages),
        )

    for damage in facts.damage:
        yield suffered(root.about("damage", damage=damage), damage.needed_by, damage.package)
    for overlap in facts.overlaps:
        rivals = [
            f
            for name in (*overlap.needed_by[:1], *overlap.intruder_needed_by[:1])
            if (f := facts.framework(name))
        ]
        older, newer = sorted(rivals, key=lambda f: release(f.cuda)) if len(rivals) == 2 else (None, None)
        instance = root.about("overlap", overlap=overlap, older=older, newer=newer)
        yield suffered(instance, overlap.needed_by, overlap.wanted, overlap.intruder)
