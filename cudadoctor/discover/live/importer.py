"""Import packages in child processes, and keep what each import did.

An add-on shares its framework's process, and a mere dependency that of the package which requires it, as in
the user's program. So what they all import is paid for once. A crash or a hang costs only the package that
it struck: the rest of its group starts again in a new process.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.requirements import find_requirements
from cudadoctor.discover.live.kernel_test import USUAL_ARCHITECTURE
from cudadoctor.discover.live.stand_ins import stand_in_site, with_stand_in_home
from cudadoctor.discover.loader.glibc_log import FailedLoad, failed_loads
from cudadoctor.discover.probing import Answer, ImportReply, Prober, Raised, script_of
from cudadoctor.files import read_bytes, size_of
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import path_entries
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.roles import dependents_of, gpu_frameworks
from cudadoctor.model.tables.frameworks import CodeStep
from cudadoctor.model.values import satisfies

SECONDS = 120  # for each step: a first import from a network file system, with no byte code
_MOST_LOG = 32 << 20
_HOLDS_PATHS = re.compile(r".*(PATH|HOME|DIR|ROOT|PRELOAD)")
_EMPTY_MEANS_HERE = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
# How the C library and SQLite word a write that isolation has stopped. An overlay can fail to copy or move.
_NOT_COPIED = "Invalid cross-device link|Value too large for defined data type|Input/output error"
_DENIED = "Permission denied|Read-only file system|readonly database|unable to open database file"
_COMPILER = re.compile(r"cc1(plus)?|cicc|clang.*|nvcc|ptxas|hipcc|ninja|g?make|rustc|(.*-)?(gcc|[gc]\+\+|cc)")


@dataclass(frozen=True)
class WatchedImport:
    answer: Answer[ImportReply]
    failed_loads: tuple[FailedLoad, ...] = ()  # during its own turn
    failed_in_process: tuple[FailedLoad, ...] = ()  # an earlier package may have imported it
    hindered: bool = False  # its failure may come of a write that we stopped

    @property
    def was_compiling(self) -> bool:
        """Whether its time ran out while a compiler was at work."""
        return self.answer.timed_out and any(map(_COMPILER.fullmatch, self.answer.killed))

    @property
    def failure(self) -> TestStep | None:
        return next((step for step in self.answer.steps if step.outcome == "fail"), None)

    @property
    def raised(self) -> tuple[Raised, ...]:
        return self.answer.reply.raised.get(self.failure.name, ()) if self.failure else ()


class Importer:
    def __init__(self, facts: Facts, context: DiscoveryContext, prober: Prober) -> None:
        self._facts, self._context, self._prober = facts, context, prober
        self._in_use = gpu_frameworks(facts)
        # The packages' tests use the first GPU.
        self.has_gpu = facts.driver.started and not any(gpu.fault for gpu in facts.driver.gpus[:1])

    def watch(
        self, group: Sequence[InstalledFramework], variables: Mapping[str, str], *, use_gpu: bool
    ) -> dict[str, WatchedImport]:
        """What each import did, by name. The add-ons of a framework that cannot be imported are not tried."""
        watched: dict[str, WatchedImport] = {}
        waiting = list(group)
        while waiting:
            results = self._run(waiting, group, variables, use_gpu)
            for turn, (installed, result) in enumerate(zip(waiting, results, strict=False)):
                earlier = {other.framework.name for other in waiting[:turn]} - {installed.framework.extends}
                is_unsure = earlier and _may_be_anothers_doing(result)
                again = self._run([installed], group, variables, use_gpu) if is_unsure else []
                result = again[0] if again else result
                watched[installed.framework.name] = self._unhindered(
                    result, installed, group, variables, use_gpu
                )
            broken = [name for name, result in watched.items() if not _was_imported(result)]
            waiting = [
                entry for entry in waiting[max(1, len(results)) :] if entry.framework.extends not in broken
            ]
        return watched

    def works_alone(
        self, installed: InstalledFramework, group: Sequence[InstalledFramework], variables: Mapping[str, str]
    ) -> bool:
        return any(
            result.answer.finished and not result.failure
            for result in self._run([installed], group, variables, False)
        )

    def _unhindered(
        self,
        result: WatchedImport,
        installed: InstalledFramework,
        group: Sequence[InstalledFramework],
        variables: Mapping[str, str],
        use_gpu: bool,
    ) -> WatchedImport:
        """The result, or for a failure that may come of a stopped write, that of a try with copies."""
        isolation = self._prober.isolation
        if not result.failure or result.answer.timed_out or _lies_with_another(result, installed):
            return result
        has_sign = self._shows_a_stopped_write(result)
        lacks_gpu = not self.has_gpu and re.search(
            self._context.tables.imports.needs_gpu, result.failure.detail
        )
        is_doubtful = isolation == "read-only" and not (_was_imported(result) or lacks_gpu)
        if isolation != "none" and (has_sign or (is_doubtful and _may_be_anothers_doing(result))):
            for again in self._run([installed], group, variables, use_gpu, own_home=True):
                # Without the real home it may lack its settings or its cache, so not every failure counts.
                if not again.failure or (has_sign and again.failure.name != result.failure.name):
                    return replace(again, hindered=self._shows_a_stopped_write(again))
                if has_sign and not (again.answer.timed_out or self._shows_a_stopped_write(again)):
                    return replace(again, hindered=any(error.missing_module for error in again.raised))
            # Compiled code need not say that it was refused.
            has_sign = has_sign or self._works_in_a_copy(installed, group, variables, use_gpu)
        return replace(result, hindered=has_sign)

    def _shows_a_stopped_write(self, result: WatchedImport) -> bool:
        signs = {"overlay": _NOT_COPIED, "read-only": f"{_NOT_COPIED}|{_DENIED}"}.get(self._prober.isolation)
        words = f"{result.failure.detail}\n{result.failure.output}" if result.failure else ""
        return bool(words) and (result.answer.reply.was_refused or bool(signs and re.search(signs, words)))

    def _works_in_a_copy(
        self,
        installed: InstalledFramework,
        group: Sequence[InstalledFramework],
        variables: Mapping[str, str],
        use_gpu: bool,
    ) -> bool:
        top = installed.framework.module.partition(".")[0]
        places = (os.path.join(site, top) for site in self._context.patient.environment.sys_path)
        package, site = next(filter(os.path.isdir, places), None), tempfile.mkdtemp(dir=self._prober.scratch)
        if not (package and stand_in_site(package, site)):
            return False
        results = self._run([installed], group, variables, use_gpu, own_home=True, first_on_path=[site])
        return any(result.answer.finished and not result.failure for result in results)

    def _run(
        self,
        packages: Sequence[InstalledFramework],
        group: Sequence[InstalledFramework],
        variables: Mapping[str, str],
        use_gpu: bool,
        *,
        own_home: bool = False,
        first_on_path: Sequence[str] = (),
    ) -> list[WatchedImport]:
        """A result for each package that had its turn. A tested framework is only imported first."""
        extended = {entry.framework.extends for entry in packages}
        frameworks = [entry for entry in group if entry.framework.name in extended and entry not in packages]
        requests = [self._request(entry, extended, False) | {"in_use": False} for entry in frameworks]
        requests += [self._request(entry, extended, use_gpu) for entry in packages]
        environment = self._context.patient.environment
        folder = tempfile.mkdtemp(dir=self._prober.scratch)
        isolation = self._prober.isolation
        variables = import_variables(variables, self._context)
        variables |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": os.path.join(folder, "loader")}
        if own_home or isolation == "none":
            names = {entry.framework.module.partition(".")[0].lower() for entry in (*frameworks, *packages)}
            variables = with_stand_in_home(variables, folder, names)
        if isolation != "overlay":
            variables["NUMBA_CACHE_DIR"] = folder  # or Numba would write beside each module
        if self._facts.build:
            variables["CUDA_VISIBLE_DEVICES"] = ""  # some imports ask the driver, and must get no device
        answers = self._prober.ask_in_parts(
            "imports",
            ImportReply,
            environment.python,
            variables,
            SECONDS,
            packages=requests,
            modules=[framework.module for framework in self._facts.frameworks],
            unreached=script_of("unreached"),
            folder=folder,
            forbidden_commands=self._context.tables.imports.forbidden_commands,
            first_on_path=first_on_path,
            scratch=self._prober.scratch,
            protected=() if isolation == "overlay" else self._prober.protection.protected,
        )
        turns = [answer for answer in answers if answer.steps or answer.reply.log] or answers[:1]
        log = read_bytes(turns[0].reply.log, 0, min(_MOST_LOG, size_of(turns[0].reply.log) or 0))
        in_process = tuple(failed_loads(os.fsdecode(log)))
        results = []
        for answer in turns[len(frameworks) :]:
            own_part = log[answer.reply.log_start : answer.reply.log_end]
            results.append(WatchedImport(answer, tuple(failed_loads(os.fsdecode(own_part))), in_process))
        return results

    def _request(
        self, installed: InstalledFramework, extended: Collection[str | None], use_gpu: bool
    ) -> dict[str, object]:
        framework, spec = installed.framework, installed.spec
        numbers = [architecture_number(gpu.capability) for gpu in self._facts.driver.gpus if gpu.capability]
        parent = self._facts.framework(framework.extends)
        # A package with no GPU binary of its own computes wherever its framework does.
        backend = parent.backend if parent and framework.backend in ("any", "unknown") else framework.backend
        steps = [step for step in spec.steps if satisfies(framework.version, step.versions)]
        steps = [step for step in steps if self._is_called_for(step, installed)]
        return {
            "module": framework.module,
            "script": spec.probe and script_of(f"frameworks/{spec.probe}"),
            "steps": msgspec.to_builtins([msgspec.structs.asdict(step) for step in steps]),
            "unreached": self._unreached(installed),
            "leads": framework.name in extended,
            "in_use": framework.name in self._in_use,
            "in_use_if_loaded": framework.role != "incidental" or not framework.known,
            "gpu": use_gpu and self.has_gpu and backend in ("cuda", "any"),
            "architecture": min([*numbers[:1], USUAL_ARCHITECTURE]),
            "architectures": sorted(set(numbers)) or [USUAL_ARCHITECTURE],
            "has_driver": self._facts.driver.has_working_library,
        }

    def _unreached(self, installed: InstalledFramework) -> dict[str, object] | None:
        """The request for probes/unreached.py. A framework's own file says what it opens later."""
        framework, table = installed.framework, self._context.tables.imports
        is_optional = framework.role == "incidental" and framework.name not in self._facts.check_for
        is_read = not self.has_gpu and (framework.inferred or framework.extends)
        parent = None if framework.known else self._facts.framework(framework.extends)
        if not (is_read or parent or installed.gpu_binaries):
            return None
        optional = installed.own_files(*installed.spec.optional_files)
        return {
            "module": framework.module,
            "compiled": []
            if is_optional
            else [path for path in installed.gpu_binaries if path not in optional],
            "framework": parent and parent.module,
            "with_a_gpu": table.with_a_gpu if is_read else {},
            "driver_setters": table.driver_setters,
            "needs_gpu": table.needs_gpu,
            "siblings": [other.module for other in self._facts.frameworks],
        }

    def _is_called_for(self, step: CodeStep, installed: InstalledFramework) -> bool:
        if step.asked_by in self._facts.purposes or not (step.asked_by or step.if_unmet):
            return True
        requirements = find_requirements(installed, self._context) if step.if_unmet else ()
        return any(
            requirement.name == step.if_unmet and requirement.installed and not requirement.met
            for requirement in requirements
        )


def _was_imported(result: WatchedImport) -> bool:
    return bool(result.answer.steps) and result.answer.steps[0].outcome != "fail"


def _lies_with_another(result: WatchedImport, installed: InstalledFramework) -> bool:
    """Whether it failed for a module, a name or a symbol of another package. No write would supply that."""
    top = installed.framework.module.partition(".")[0]
    first = result.raised[-1] if result.raised else None
    if first is None:
        return False
    if first.missing_module:
        return first.missing_module.partition(".")[0] != top
    return top not in first.lacking.split(os.sep) if first.lacking else "undefined symbol" in first.text


def _may_be_anothers_doing(result: WatchedImport) -> bool:
    """Whether an earlier package in the process may have broken this one. None can take a file away."""
    if result.failure is None:
        return False
    if not result.answer.finished:
        return result.answer.crashed
    return not any(
        error.missing_module or "cannot open shared object" in error.text for error in result.raised
    )


def import_variables(variables: Mapping[str, str], context: DiscoveryContext) -> dict[str, str]:
    """The variables of a child that works in a scratch folder, and offline. Relative paths are spelt out."""
    table, user_site = context.tables.imports, context.patient.environment.user_site
    changed = {name: _absolute(name, value) for name, value in variables.items()}
    if user_site and context.patient.environment.platform != "win32":
        changed.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    return changed | table.offline


def _absolute(name: str, value: str) -> str:
    if not (value and _HOLDS_PATHS.fullmatch(name)):
        return value
    entries = []
    for entry in path_entries(name, value, sys.platform):
        is_path = os.path.exists(entry) or (not entry and name in _EMPTY_MEANS_HERE)
        entries.append(os.path.abspath(entry) if is_path and not os.path.isabs(entry) else entry)
    return value if entries == path_entries(name, value, sys.platform) else os.pathsep.join(entries)


def import_groups(installed: Sequence[InstalledFramework], facts: Facts) -> list[list[InstalledFramework]]:
    """The packages of each process, the largest group first. Each starts with the package that leads it."""
    in_use = gpu_frameworks(facts)
    groups: dict[str, list[tuple[int, InstalledFramework]]] = defaultdict(list)
    for entry in installed:
        framework = entry.framework
        chain = _chain_to_leader(framework, facts, in_use)
        is_cpu_build = "cpu" in (framework.backend, chain[-1].backend)
        if framework.module and not is_cpu_build and (facts.gpu_expected or framework.name in in_use):
            groups[chain[-1].name].append((len(chain), entry))
    ordered = [[entry for _, entry in sorted(group, key=lambda pair: pair[0])] for group in groups.values()]
    return sorted(ordered, key=len, reverse=True)


def _chain_to_leader(framework: Framework, facts: Facts, in_use: set[str]) -> list[Framework]:
    """The package, then the one that it follows, and so on up to the leader. A framework follows nothing."""
    extended = {other.extends for other in facts.frameworks}
    chain = [framework]
    for last in chain:
        dependents = [] if last.name in in_use else dependents_of(last, facts)
        followed = [dependent for dependent in dependents if dependent and dependent.backend != "cpu"]
        following = [
            other for other in (*followed, facts.framework(last.extends)) if other and other not in chain
        ]
        if last.name not in extended:
            chain += following[:1]
    return chain
