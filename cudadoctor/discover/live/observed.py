"""Complete a package's record with what its import did. What was seen outranks what was predicted, both ways.

A load that failed is played again in the simulation, so the rules judge it as they judge a prediction: with
the search order, the copies that lose, and their owners.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.inferred import are_siblings
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.simulator import describe_framework
from cudadoctor.discover.live.blame import TracebackAnalysis
from cudadoctor.discover.live.failed_loads import Fault, faults_of
from cudadoctor.discover.live.importer import WatchedImport
from cudadoctor.discover.live.kernel_test import NO_GPU
from cudadoctor.discover.probing import Raised
from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.frameworks import Blame, Framework, TestStep, tells_of_a_busy_gpu
from cudadoctor.model.facts.gpu_code import GpuCode, architecture_number
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.packages import EDITABLE
from cudadoctor.model.facts.roles import came_as_dependency, dependents_of
from cudadoctor.model.tables.frameworks import Load


def with_seen_binaries(
    installed: InstalledFramework, watched: WatchedImport, context: DiscoveryContext
) -> InstalledFramework:
    """The package, set to load the binaries that its import mapped. A main one it never touched is a note."""
    if not (installed.gpu_binaries and watched.answer.finished and watched.answer.reply.mapped):
        return installed
    mapped, framework = set(watched.answer.reply.mapped), installed.framework
    loaded = Load(
        files=tuple(glob.escape(path) for path in installed.gpu_binaries if os.path.realpath(path) in mapped)
    )
    # An add-on with one binary has nothing else to do its work with, whenever it opens that.
    is_sure = bool(framework.extends) and len(installed.gpu_binaries) == 1
    was_cut_short = watched.failure and re.search(context.tables.imports.needs_gpu, watched.failure.detail)
    loads = [
        load if is_sure or was_cut_short or not load.files else replace(load, severity="info")
        for load in installed.spec.loads
    ]
    return replace(installed, spec=replace(installed.spec, loads=(loaded, *loads)))


def with_symbols_at_their_owner(frameworks: Sequence[Framework], facts: Facts) -> list[Framework]:
    """The frameworks, with each undefined symbol moved to the package whose binary lacks it."""
    by_name = {framework.name: framework for framework in frameworks}
    for framework in frameworks:
        through = {name for step in framework.steps if step.blame for name in step.blame.through}
        for name in through - {framework.extends} if not came_as_dependency(framework, facts) else ():
            owner, own = by_name[name], by_name[framework.name]
            theirs = {
                symbols.requester.path
                for symbols in owner.unbound
                if symbols.requester.owner and symbols.requester.owner.name in owner.variants
            }
            if any(
                symbols.requester.path in theirs and symbols.severity == "error" for symbols in own.unbound
            ):
                by_name[name] = replace(owner, loaded_by_others=True)
                kept = tuple(symbols for symbols in own.unbound if symbols.requester.path not in theirs)
                by_name[framework.name] = replace(own, unbound=kept)
    return list(by_name.values())


class Observation:
    """One package's watched import, judged. `framework` gives its record, with needs, steps and blame."""

    def __init__(
        self,
        simulation: LoadSimulation,
        watched: WatchedImport,
        facts: Facts,
        context: DiscoveryContext,
        *,
        has_gpu: bool,
    ) -> None:
        self._simulation, self._installed, self._watched = simulation, simulation.installed, watched
        self._facts, self._context, self._has_gpu = facts, context, has_gpu
        self._tracebacks = TracebackAnalysis(facts.frameworks, context)
        self._faults = faults_of(self._installed, watched, context)
        self._is_dependency = came_as_dependency(self._installed.framework, facts)

    def framework(self, predicted: Framework | None) -> Framework:
        lost = self._lost_files()
        retraced = [fault for fault in self._faults if fault.load.path or not (fault.lacks_driver or lost)]
        for fault in retraced:
            self._simulation.retrace(fault.load, "error" if self._counts(fault) else "info")
        framework = (
            predicted if predicted and not retraced else describe_framework(self._simulation, self._context)
        )
        mapped = self._watched.answer.reply.mapped
        return replace(
            framework,
            steps=tuple(self._steps()),
            needs=tuple(self._as_seen(need, mapped) for need in framework.needs),
            unbound=tuple(
                symbols
                for symbols in framework.unbound
                if os.path.realpath(symbols.requester.path) not in mapped
            ),
            binaries=(*framework.binaries, *lost),
            uncompiled=framework.uncompiled or self._warned_of_no_binary(),
        )

    def _counts(self, fault: Fault) -> bool:
        """Whether the load is an error. What a dependency survives is not; a client goes by its blame."""
        if self._installed.framework.role == "client" and not self._installed.framework.known:
            return False
        return fault.vital and (bool(self._watched.failure) or not self._is_dependency)

    def _steps(self) -> list[TestStep]:
        steps = [
            self._judged(step) if step.outcome == "fail" else step for step in self._watched.answer.steps
        ]
        swallowed = [] if self._watched.failure else [fault for fault in self._faults if fault.vital]
        for fault in swallowed[:1]:
            name = f"loading {os.path.basename(fault.load.path or fault.load.name)}"
            if fault.lacks_driver and not self._has_gpu:
                steps.append(TestStep(name, "skip", "that needs the driver"))
            else:
                steps.append(TestStep(name, "fail", fault.load.message, side_use=not self._counts(fault)))
        if not (self._watched.failure or swallowed):
            steps += self._lacking_gpu_extra()[:1]
        if complaint := self._failed_driver_call():
            blame = Blame("driver call", self._installed.framework.package)
            steps.append(TestStep("its calls of the driver", "fail", complaint, blame=blame))
        spec = self._installed.spec
        if not self._has_gpu and (spec.probe or spec.steps):
            steps.append(TestStep("its work on a GPU", "skip", NO_GPU))
        return steps

    def _lacking_gpu_extra(self) -> list[TestStep]:
        """A failure for each module of its GPU extra that it looked for, if it then loaded no GPU binary."""
        installed, reply = self._installed, self._watched.answer.reply
        binaries = set(map(os.path.realpath, installed.gpu_binaries))
        if not binaries or binaries.intersection(reply.mapped):
            return []
        steps, package = [], installed.framework.package
        name = f"loading {os.path.basename(installed.gpu_binaries[0])}"
        is_optional = installed.framework.role == "incidental"
        for dependency in installed.distributions[0].dependencies:
            module = re.sub(r"-cu(da)?\d+x?$", "", dependency.name).replace("-", "_")
            extras = [extra for extra in dependency.only_with if re.match("gpu|cu(da|\\d)", extra)]
            if module in reply.missing_modules and extras:
                detail = f"it finds no module {module}, and goes on without the GPU"
                blame = Blame("missing extra", package, extra=extras[0])
                blame = replace(blame, supplier=dependency.name, likely=dependency.specifier)
                steps.append(
                    TestStep(name, "fail", detail, blame=blame, side_use=is_optional or self._is_dependency)
                )
        return steps

    def _failed_driver_call(self) -> str | None:
        """What the package printed of a call that the driver refused, where it went on all the same."""
        table, answer = self._context.tables.imports, self._watched.answer
        if self._watched.failure or not self._facts.driver.has_working_library:
            return None
        if not any(
            self._context.tables.host.driver.owns_file(os.path.basename(p)) for p in answer.reply.mapped
        ):
            return None
        lines = [found[0] for found in re.finditer(table.failed_driver_call, answer.output)]
        faults = [
            line for line in lines if not (re.search(table.no_device, line) or tells_of_a_busy_gpu(line))
        ]
        return "\n".join(faults) or None

    def _judged(self, step: TestStep) -> TestStep:
        chain = self._watched.answer.reply.raised.get(step.name, ())
        is_import = step is self._watched.answer.steps[0] or not (self._installed.spec.probe or step.on_gpu)
        real_faults = [fault for fault in self._faults if fault.vital and not fault.lacks_driver]
        if self._watched.was_compiling:
            return replace(
                step, outcome="unknown", detail=f"{step.name} was still compiling at its time limit"
            )
        if any(error.refused for error in chain) or (self._watched.hindered and not real_faults):
            return replace(step, outcome="unknown", detail=f"{step.name} was stopped: {step.summary}")
        if is_import and not self._has_gpu and not real_faults and self._only_lacks_gpu(chain):
            return replace(step, outcome="unknown", detail=f"`{step.name}` needs a GPU or the driver")

        blame = self._tracebacks.blame(self._installed, chain, guess=is_import and not real_faults)
        if not (chain or real_faults):
            blame = self._tracebacks.blame_for_abort(self._installed, step.output) or blame
        if real_faults:  # the loader's reason is the cause, whatever the package made of it
            owners = [self._context.packages.owner(fault.load.path or "") for fault in real_faults]
            other = next((owner.package for owner in owners if owner), None)
            blame = replace(blame, kind=None, other=other if other != blame.package else None, bounds=None)
        if step.name in self._watched.answer.reply.if_mismatched and not (
            blame.kind == "mismatch" or real_faults
        ):
            return replace(step, outcome="skip", detail=f"it may serve an optional use: {step.summary}")
        unsaid = [fault.load.message for fault in real_faults if fault.load.message not in step.detail]
        detail = "\n".join([step.detail, *unsaid])
        return replace(step, detail=detail, blame=blame, side_use=self._is_not_about_the_gpu(blame))

    def _only_lacks_gpu(self, chain: Sequence[Raised]) -> bool:
        if any(fault.vital and fault.lacks_driver for fault in self._faults):
            return True
        if not chain:
            return bool(re.search(self._context.tables.imports.needs_gpu, self._watched.answer.output[-300:]))
        if chain[0].missing_module or chain[0].lacking:
            return False
        lines = [frame.source for frame in chain[0].frames[-1:]]
        words = "\n".join([*(f"{error.kind}: {error.text}" for error in chain), *lines])
        return bool(re.search(self._context.tables.imports.needs_gpu, words))

    def _is_not_about_the_gpu(self, blame: Blame) -> bool:
        """Whether the failure is only a note.

        A client's counts where it has a known cure, or lies in a GPU package or NumPy. Only the latter counts
        for a dependency whose dependents are all imported too: if they need it, they fail.
        """
        framework = self._installed.framework
        dependents = dependents_of(framework, self._facts)
        is_covered = bool(dependents) and all(dependents) and blame.kind == "missing module"
        if framework.known or not (framework.role == "client" or is_covered):
            return False
        if not is_covered and (blame.kind in ("mismatch", "other builds") or blame.supplier):
            return False
        names = blame.packages - set(framework.variants)
        on_gpu = any(names & set(other.variants) for other in self._facts.frameworks)
        return not (
            on_gpu or any(re.fullmatch(self._context.tables.gpu_packages.pins, name) for name in names)
        )

    def _lost_files(self) -> list[str]:
        """Recorded files that the import asked for, and that are gone."""
        modules = [error.missing_module for error in self._watched.raised if error.missing_module]
        lost = list(filter(None, map(self._tracebacks.lost_file, modules)))
        for fault in self._faults:
            if fault.load.path is None and fault.load.name in self._context.packages.owners:
                lost.append(fault.load.name)

        asked = {os.path.basename(load.name) for load in self._watched.failed_in_process}
        asked |= {module.rpartition(".")[2] for module in self._watched.answer.reply.missing_modules}
        mapped = self._watched.answer.reply.mapped
        for owner in self._installed.own_packages:
            for path in filter(self._context.binaries.is_binary, owner.files):
                name = os.path.basename(path)
                was_asked = name in asked or name.partition(".")[0] in asked
                is_gone = was_asked and not os.path.exists(path)
                if is_gone and not any(are_siblings(path, other, self._context) for other in mapped):
                    lost.append(path)
        return lost

    def _warned_of_no_binary(self) -> bool:
        """Whether the import looked for a compiled module of its own, went on without, and said so."""
        installed, answer = self._installed, self._watched.answer
        if (
            any(owner.files for owner in installed.own_packages)
            or installed.framework.package.irreplaceable == EDITABLE
        ):
            return False
        for module in answer.reply.missing_modules:
            top, _, name = module.rpartition(".")
            is_own = f"{top}.".startswith(f"{installed.spec.module}.")
            is_compiled = is_own and re.search(self._context.tables.imports.compiled, name)
            if is_compiled and re.search(
                rf"\b{re.escape(name)}\b|C\+\+|CUDA (extension|kernel|op)", answer.output
            ):
                return True
        return False

    def _as_seen(self, need: NeededFile, mapped: Sequence[str]) -> NeededFile:
        # A mapped file has its real name, such as libcublas.so.12.4.5 for libcublas.so.12.
        seen = [path for path in mapped if f"{os.path.basename(path)}.".startswith(f"{need.name}.")]
        as_predicted = need.found and os.path.realpath(need.found.path) in seen
        if not seen or as_predicted or need.other_major:
            return need
        place = replace(self._simulation.process.loader.place_of(seen[0], need.needed_by), via=via.LIVE_TEST)
        found = self._context.copies.describe(seen[0]).found_in(place)
        return replace(need, found=found, doubt=None, load_error=None, dead_end=None)


def with_slow_ptx_excused(framework: Framework, driver: Driver) -> Framework:
    """The framework with its time-outs as unknown, where the driver had to compile its PTX first.

    The tests start with an empty compute cache, whereas the user's program pays for that compilation once.
    TensorFlow warns that it can take 30 minutes: github.com/tensorflow/tensorflow/issues/62320.
    """
    capability = driver.gpus[0].capability if driver.gpus else None
    if not (capability and any(map(_ran_out_of_time, framework.steps))):
        return framework
    if not any(_has_only_ptx(code, architecture_number(capability)) for code in framework.code):
        return framework
    why = "the driver must first compile its PTX for this GPU, so allow more with --timeout"
    steps = [
        replace(step, outcome="unknown", detail=f"{step.detail}; {why}") if _ran_out_of_time(step) else step
        for step in framework.steps
    ]
    return replace(framework, steps=tuple(steps))


def _ran_out_of_time(step: TestStep) -> bool:
    return bool(step.on_gpu) and step.outcome == "fail" and step.timed_out


def _has_only_ptx(code: GpuCode, gpu: int) -> bool:
    usable = [image for group in code.containers for image in group.images if image.runs_on(gpu)]
    return bool(usable) and all(image.ptx for image in usable)
