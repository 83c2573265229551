"""Join the facts into the things that rules are stated over.

An instance is one thing that a rule with that `for_each` is judged on, such as one need of one framework.
It carries the values of the rule's names, and what folding must know to tell causes from consequences.

A new kind needs a value in `Subject` (model/rules.py), its names in model/subjects, and its instances here.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.diagnose.gpu_code import fit
from cudadoctor.diagnose.relations import rival_of, splits_of
from cudadoctor.diagnose.scopes import common_scope, framework_scope, system_advice
from cudadoctor.diagnose.stakes import Stakes
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.facts.toolchains import Toolchain
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects.joined import Compiler
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Record, Severity, milder, release

EVERYTHING = "environment"
KERNEL_TEST = "kernel test"


class Instance(Record, frozen=True):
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
    for gpu in facts.driver.gpus:
        yield replace(root.about("gpu", gpu=gpu), subject=gpu.title)
    for framework in facts.frameworks:
        if framework.name in gpu_users or facts.gpu_meant:
            yield from _of_framework(framework, root, facts, gpu_users, tables)
    yield from _package_faults(root, facts, gpu_users)
    for toolchain in facts.toolchains:
        yield from _of_toolchain(toolchain, root, facts, tables)
    for kernel_test in facts.kernel_tests:
        base = replace(root, subject=KERNEL_TEST, parents=root.parents | set(kernel_test.frameworks))
        for step in kernel_test.steps:
            yield base.about("test", test=step, tested="CUDA")


def _of_framework(
    framework: Framework, root: Instance, facts: Facts, gpu_users: set[str], tables: CudaTables
) -> Iterator[Instance]:
    base = Instance(
        kind="framework",
        subject=framework.name,
        scope=root.scope | framework_scope(framework, facts, tables),
        stakes="error" if framework.name in gpu_users else "info",
        parents=frozenset({EVERYTHING, KERNEL_TEST, framework.extends or EVERYTHING}),
    )
    stakes = Stakes(framework, facts)
    yield base.about("framework", stakes.of_build())
    others = [other for other in facts.frameworks if other.name in gpu_users and other is not framework]
    yield from _parts(base, framework, others, stakes, facts, tables)
    if (search := framework.need("nvcc")) and search.found:
        toolchain = _unexamined_toolchain(framework, search, tables)
        yield base.about(
            "nvcc", milder("warning", stakes.of_need(search)), toolchain=toolchain, search=search
        )
    yield from _against_gpus(base, framework, facts, stakes, tables)
    for step in framework.steps:
        instance = base.about("test", stakes.of_step(step), test=step, tested=framework.label)
        yield replace(instance, parents=base.parents | set(step.blame.through if step.blame else ()))


def _parts(
    base: Instance,
    framework: Framework,
    others: list[Framework],
    stakes: Stakes,
    facts: Facts,
    tables: CudaTables,
) -> Iterator[Instance]:
    def involving(instance: Instance, *copies: LocatedFile | None, also: Package | None = None) -> Instance:
        owners = [also, *(copy.owner for copy in copies if copy)]
        names = [owner.name for owner in owners if owner]
        return replace(instance, packages=frozenset([*framework.variants, *names]))

    found_at = {need.found.path: need.found for need in framework.needs if need.found}
    for need in framework.needs:
        names = {"rival": rival_of(need, others), "system_advice": system_advice(need, facts, tables)}
        instance = base.about("need", stakes.of_need(need), need=need, **names)
        requester = found_at.get(need.needed_by or "")
        yield involving(instance, need.found, need.installed, requester, also=need.recorded_by)
    for unbound in framework.unbound:
        instance = base.about("unbound", stakes.of_symbols(unbound), unbound=unbound)
        yield involving(instance, unbound.provider, unbound.requester)
    for split in splits_of(framework.needs, tables):
        instance = base.about("split", stakes.of_need(split.other), split=split)
        yield involving(instance, split.own.found, split.other.found)
    for requirement in filter(stakes.matters, map(stakes.with_purpose, framework.requirements)):
        yield base.about("requirement", requirement.stakes or "error", requirement=requirement)


def _unexamined_toolchain(framework: Framework, search: NeededFile, tables: CudaTables) -> Toolchain:
    """Return what the framework's own needs tell of a build that nobody asked about."""
    compiler = framework.need("cc")
    toolkit = tables.cuda_release(search.found.version) if search.found else None
    return Toolchain(
        name="",
        title=framework.label,
        activity=search.purpose or "compiling",
        cuda=framework.cuda if search.cuda_major else None,
        nvcc=search.found,
        host_compiler=compiler.found if compiler else None,
        gcc_limit=toolkit.gcc if toolkit else None,
    )


def _of_toolchain(
    toolchain: Toolchain, root: Instance, facts: Facts, tables: CudaTables
) -> Iterator[Instance]:
    """A fault that several builds share is told once, for the first of them."""
    earlier = facts.toolchains[: facts.toolchains.index(toolchain)]
    parents = root.parents | {one.subject for one in earlier if one.nvcc == toolchain.nvcc}
    base = Instance("toolchain", toolchain.subject, root.scope | {"toolchain": toolchain}, parents=parents)
    yield base.about("toolchain", toolchain.stakes)
    if toolchain.nvcc:
        # One build's wrong nvcc is no cause of another's wrong gcc.
        yield replace(
            base.about("nvcc", toolchain.stakes, search=None), packages=frozenset({toolchain.subject})
        )
    for file in toolchain.files:
        advice = tables.host.system_packages.advice(facts.host.package_manager, file.name, file.title)
        names = {"clashes": file.clashes_with(toolchain.nvcc), "system_advice": advice}
        yield base.about("build_file", toolchain.file_stakes, file=file, **names)


def _package_faults(root: Instance, facts: Facts, gpu_users: set[str]) -> Iterator[Instance]:
    """Their subject is the framework that suffers, so that its faults make one finding."""

    def attributed(instance: Instance, users: tuple[str, ...], *packages: Package) -> Instance:
        sufferers = [user for user in users if user in gpu_users]
        return replace(
            instance,
            subject=sufferers[0] if sufferers else packages[0].name,
            stakes="error" if sufferers else "info",
            packages=frozenset(package.name for package in packages),
        )

    for damage in facts.damage:
        yield attributed(root.about("damage", damage=damage), damage.needed_by, damage.package)
    for hidden in facts.hidden:
        if hidden.hider or gpu_users.intersection(hidden.needed_by):
            yield attributed(root.about("hidden", hidden=hidden), hidden.needed_by, hidden.package)
    for overlap in facts.overlaps:
        names = (*overlap.needed_by[:1], *overlap.intruder_needed_by[:1])
        rivals = sorted(filter(None, map(facts.framework, names)), key=lambda rival: release(rival.cuda))
        older, newer = rivals if len(rivals) == 2 else (None, None)
        instance = root.about("overlap", overlap=overlap, older=older, newer=newer)
        yield attributed(instance, overlap.needed_by, overlap.wanted, overlap.intruder)


def _against_gpus(
    base: Instance, framework: Framework, facts: Facts, stakes: Stakes, tables: CudaTables
) -> Iterator[Instance]:
    for gpu in facts.driver.gpus:
        fits = list(filter(None, (fit(code, framework, gpu, tables) for code in framework.code)))
        for result in fits:
            yield base.about("code", stakes.of_code(result, fits), gpu=gpu, code=result)
        compiler = framework.compiler_for(gpu.capability) if gpu.capability else None
        if compiler and compiler.found and gpu.capability:
            target = architecture = tables.architecture(gpu.capability)
            spec = tables.framework(framework.name)
            if architecture and spec and spec.caps_architecture and compiler.found.version:
                target = tables.capped_architecture(architecture, compiler.found.version)
            yield base.about("compiler", gpu=gpu, compiler=Compiler(compiler, architecture, target))
