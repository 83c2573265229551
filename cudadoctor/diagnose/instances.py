"""Join the facts into the things that rules are stated over.

An instance is one thing that a rule with that `for_each` is judged on, such as one need of one framework.
It carries the values of the rule's names, and what folding must know to tell causes from consequences.

A new kind needs a value in `Subject` (model/rules.py), its names in model/subjects, and its instances here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.diagnose.gpu_code import fit, is_only_for_newer_gpus, serves
from cudadoctor.diagnose.scopes import common_scope, framework_scope, rival_of, splits_of, system_advice
from cudadoctor.model.facts import KERNEL_TEST, Facts
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.facts.roles import came_as_dependency, fellows_of, gpu_frameworks, packages_for
from cudadoctor.model.facts.toolchains import Toolchain
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects.joined import Compiler, Fit
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Record, Severity, milder, release

EVERYTHING = "environment"


class Instance(Record, frozen=True):
    kind: Subject
    subject: str
    scope: dict[str, object]
    severity: Severity = "error"  # the worst that a finding about it can be
    parents: frozenset[str] = frozenset({EVERYTHING})  # the subjects whose faults can cause its own
    # As a cause, it explains only what involves one of these packages; as an effect, these are involved.
    packages: frozenset[str] | None = None
    is_asked_about: bool = True  # else what cannot be told of it is of no interest

    def about(self, kind: Subject, severity: Severity = "error", **scope: object) -> Instance:
        return replace(self, kind=kind, scope=self.scope | scope, severity=milder(self.severity, severity))


def instances_of(facts: Facts, tables: CudaTables) -> Iterator[Instance]:
    gpu_users = gpu_frameworks(facts)
    root = Instance("environment", EVERYTHING, common_scope(facts, gpu_users, tables))
    yield root
    for gpu in facts.driver.gpus:
        yield replace(root.about("gpu", gpu=gpu), subject=gpu.title)
    for framework in facts.frameworks:
        if framework.name in gpu_users or facts.gpu_expected:
            yield from _of_framework(framework, root, facts, gpu_users, tables)
    yield from _package_faults(root, facts, gpu_users)
    for line in facts.listed:
        if line.fights or not line.met:
            instance = root.about("listed", line.severity, listed=line)
            yield replace(instance, subject=line.owner, packages=frozenset([line.name]))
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
        severity="error" if framework.name in gpu_users else "info",
        parents=frozenset({EVERYTHING, KERNEL_TEST, framework.extends or EVERYTHING}),
    )
    severities = Severities(framework, facts)
    yield base.about("framework", severities.of_build())
    others = [other for other in facts.frameworks if other.name in gpu_users and other is not framework]
    yield from _parts(base, framework, others, severities, facts, tables)
    if (search := framework.need("nvcc")) and search.found:
        toolchain = _unexamined_toolchain(framework, search, tables)
        instance = base.about(
            "nvcc", milder("warning", severities.of_need(search)), toolchain=toolchain, search=search
        )
        yield replace(instance, is_asked_about=instance.severity != "info")
    yield from _against_gpus(base, framework, facts, severities, tables)
    for step in framework.steps:
        instance = base.about("test", severities.of_step(step), test=step, tested=framework.label)
        parents = base.parents | set(step.blame.through if step.blame else ())
        yield replace(instance, parents=parents, severity="error" if step.breaks else instance.severity)


def _parts(
    base: Instance,
    framework: Framework,
    others: list[Framework],
    severities: Severities,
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
        instance = base.about("need", severities.of_need(need), need=need, **names)
        requester = found_at.get(need.needed_by or "")
        yield involving(instance, need.found, need.installed, requester, also=need.recorded_by)
    for unbound in framework.unbound:
        instance = base.about("unbound", severities.of_symbols(unbound), unbound=unbound)
        yield involving(instance, unbound.provider, unbound.requester)
    for split in splits_of(framework.needs, tables):
        instance = base.about("split", severities.of_need(split.other), split=split)
        yield involving(instance, split.own.found, split.other.found)
    for requirement in filter(severities.matters, map(severities.with_purpose, framework.requirements)):
        yield base.about("requirement", requirement.severity or "error", requirement=requirement)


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
    """Yield one build's instances. A fault that several builds share is told once, for the first."""
    earlier = facts.toolchains[: facts.toolchains.index(toolchain)]
    parents = root.parents | {other.subject for other in earlier if other.nvcc == toolchain.nvcc}
    base = Instance(
        "toolchain",
        toolchain.subject,
        root.scope | {"toolchain": toolchain},
        parents=parents,
        is_asked_about=toolchain.severity != "info",
    )
    yield base.about("toolchain", toolchain.severity)
    if (step := toolchain.failure) and step.blame and step.blame.kind:
        yield base.about("test", toolchain.severity, test=step, tested=f"The build code of {toolchain.title}")
    if toolchain.nvcc:
        # One build's wrong nvcc is no cause of another's wrong gcc.
        yield replace(
            base.about("nvcc", toolchain.severity, search=None), packages=frozenset({toolchain.subject})
        )
    for file in toolchain.files:
        advice = tables.host.system_packages.advice(facts.host.package_manager, file.name, file.title)
        names = {"clashes": file.clashes_with(toolchain.nvcc), "system_advice": advice}
        yield base.about("build_file", toolchain.file_severity, file=file, **names)


def _package_faults(root: Instance, facts: Facts, gpu_users: set[str]) -> Iterator[Instance]:
    """Yield them under the name of the framework that suffers, so that its faults make one finding."""

    def attributed(instance: Instance, users: tuple[str, ...], *packages: Package) -> Instance:
        sufferers = [user for user in users if user in gpu_users]
        return replace(
            instance,
            subject=sufferers[0] if sufferers else packages[0].name,
            severity="error" if sufferers else "info",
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
    base: Instance, framework: Framework, facts: Facts, severities: Severities, tables: CudaTables
) -> Iterator[Instance]:
    for gpu in facts.driver.gpus:
        fits = list(filter(None, (fit(code, framework, gpu, tables) for code in framework.code)))
        is_one_of_several = is_only_for_newer_gpus(framework, gpu) and any(
            serves(other, gpu, tables) for other in fellows_of(framework, facts)
        )
        for result in fits:
            severity = severities.of_code(result, fits, is_one_of_several=is_one_of_several)
            yield base.about("code", severity, gpu=gpu, code=result)
        compiler = framework.compiler_for(gpu.capability) if gpu.capability else None
        if compiler and compiler.found and gpu.capability:
            target = architecture = tables.architecture(gpu.capability)
            spec = tables.framework(framework.name)
            if architecture and spec and spec.caps_architecture and compiler.found.version:
                target = tables.capped_architecture(architecture, compiler.found.version)
            yield base.about("compiler", gpu=gpu, compiler=Compiler(compiler, architecture, target))


class Severities:
    """The worst that a finding about each part of a framework can be. --for makes optional parts count."""

    def __init__(self, framework: Framework, facts: Facts) -> None:
        self._framework = framework
        self._is_requested = framework.name in facts.check_for
        self._optional: Severity = "error" if self._is_requested else "info"
        self._is_plug_in = not framework.known and framework.role == "incidental"
        self._is_guess = self._is_plug_in and not framework.steps  # no import has shown what it loads
        self._is_dependency = came_as_dependency(framework, facts)
        self._for_purposes = packages_for(facts.purposes)
        # Not CUDA_PATH: NVIDIA's installer for Windows sets that for everybody.
        self._means_to_build = bool(facts.variables.get("CUDA_HOME")) or "extensions" in facts.purposes

    def of_build(self) -> Severity:
        """Return a note for a build that was inferred from a plug-in: that says nothing of the main use."""
        return self._optional if self._is_plug_in and not self._framework.displaces else "error"

    def of_need(self, need: NeededFile) -> Severity:
        if need.component in ("nvcc", "cc") and need.severity != "error" and not self._means_to_build:
            return "info"
        if self._is_requested and (need.kind != "tool" or need.severity == "error"):
            return "error"  # a compiler for extensions is no part of running the package
        return "info" if self._is_guess or (need.side_use and self._is_dependency) else need.severity

    def of_symbols(self, unbound: UndefinedSymbols) -> Severity:
        is_optional = self._is_guess or (unbound.side_use and self._is_dependency)
        return self._optional if self._is_requested or is_optional else unbound.severity

    def of_step(self, step: TestStep) -> Severity:
        return self._optional if step.side_use else "error"

    def of_code(self, code: Fit, all_code: Sequence[Fit], *, is_one_of_several: bool) -> Severity:
        """Return a note where another binary, or another package, serves the GPU: this one is for others."""
        if not self._framework.inferred or code.component:
            return self.of_build()
        others = [other for other in all_code if other is not code and not other.component]
        is_served = any(other.runs is True and (not other.ptx or not code.runs) for other in others)
        return self._optional if is_served or is_one_of_several else self.of_build()

    def with_purpose(self, requirement: Requirement) -> Requirement:
        """Return an optional dependency as a vital one, where --for names something that needs it."""
        is_for_a_purpose = not requirement.installed and requirement.name in self._for_purposes
        if self._is_requested and (is_for_a_purpose or requirement.severity == "info"):
            return replace(requirement, severity="error")
        return requirement

    def matters(self, requirement: Requirement) -> bool:
        """Return whether to judge it. After a failure, only the bounds that the failure leads to count."""
        framework = self._framework
        blames = [step.blame for step in framework.steps if step.failed and step.blame]
        if any(blame.may_be_due_to(requirement) for blame in blames):
            return True
        if framework.role == "client":
            return False
        is_tight = bool(requirement.severity) or requirement.name == framework.extends
        return is_tight or not any(blame.kind or blame.other or blame.through for blame in blames)
