"""The answer of `diff`: equal machines in groups, and how each group differs from the baseline.

Each machine becomes a flat table, from rows of a topic, a name and a value. What differs between equal
machines is left out or replaced by a placeholder: job ids, device numbers, and the environment's own folder.
A row's topic decides where it is listed, and whether it can break CUDA.

To compare something new, yield a row for it. A new topic goes in BREAKING_TOPICS or TOPICS.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey import ComponentCopies, Difference, Group, Survey
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series

# The topics that can break CUDA, the most serious first; then the rest.
BREAKING_TOPICS = (
    "finding",
    "driver",
    "GPU",
    "framework",
    "library",
    "live test",
    "variable",
    "CUDA package",
    "system",
)
TOPICS = (*BREAKING_TOPICS, "unused copy", "toolkit", "package", "other")
# Schedulers give every job its own.
_PER_JOB = re.compile(r"SLURM_(JOB_ID|JOB_GPUS|STEP_GPUS)$|KUBERNETES_")
# Of the recorded variables, these differ between any two shells.
_INCIDENTAL = re.compile(
    r"(PATH|VIRTUAL_ENV|CONDA_PREFIX|LOADEDMODULES|container|\w+_NAME|(SLURM|TF_CLI)_\w+)$"
)
_DEVICE = re.compile(r"(?:GPU|MIG)-[\w/-]+|(?<![\w-])\d+(?!\w)")
_NOTHING = "(?!)"  # a pattern that never matches


class DiffKey(NamedTuple):
    topic: str
    name: str
    framework: str = ""  # the one whose library it is


Table = Mapping[DiffKey, str]
Row = tuple[str, str, object]  # a topic, a name and a value; a row with a false value is dropped


def diff_table(diagnosis: Diagnosis, survey: Survey, tables: CudaTables) -> dict[DiffKey, str]:
    own_folders = _own_folders(diagnosis.facts)
    table: dict[DiffKey, str] = {}
    by_framework = {"": _rows(diagnosis, survey, tables)}
    by_framework |= {framework.name: _libraries(framework) for framework in diagnosis.facts.frameworks}
    for framework, rows in by_framework.items():
        for topic, name, value in rows:
            if value:
                key = DiffKey(topic, own_folders.sub(_placeholder, name), framework)
                text = own_folders.sub(_placeholder, str(value))
                table[key] = f"{table[key]}; {text}" if key in table else text
    return table


def _rows(diagnosis: Diagnosis, survey: Survey, tables: CudaTables) -> Iterator[Row]:
    facts = diagnosis.facts
    yield from _findings(diagnosis)
    yield from _driver(facts, tables)
    yield from _kernel_tests(facts)
    yield from _gpus(facts)
    yield from _system(facts, survey)
    for framework in facts.frameworks:
        yield from _framework(framework)
    yield from _variables(facts)
    yield from _packages(facts, tables)
    yield from _toolkits(facts)
    for component in survey.components:
        yield from _unused_copies(component, facts)


def _own_folders(facts: Facts) -> re.Pattern[str]:
    """Return a pattern for the environment's folders, since equal environments may lie in different ones."""
    environment = facts.environment
    site = re.escape(environment.site_packages[0]) if environment.site_packages else _NOTHING
    prefix = re.escape(environment.prefix) if environment.kind != "system" else _NOTHING
    return re.compile(rf"(?<![\w.-])(?:(?P<site>{site})|{prefix})(?![\w.-])")


def _placeholder(match: re.Match[str]) -> str:
    return "site-packages" if match["site"] else "<env>"


def _findings(diagnosis: Diagnosis) -> Iterator[Row]:
    for finding in (*diagnosis.errors, *diagnosis.warnings):
        yield "finding", f"{finding.severity} [{finding.rule}]", finding.message
    yield "finding", "incomplete", "; ".join(diagnosis.gaps)


def _driver(facts: Facts, tables: CudaTables) -> Iterator[Row]:
    driver, host = facts.driver, facts.host
    yield "driver", "driver", driver.version
    yield "driver", "the driver's CUDA", driver.cuda
    yield "driver", "kernel module", host.kernel_module or host.rocm.kernel_module
    yield "driver", "loaded modules", " ".join(sorted(host.modules))
    if driver.library:
        yield "driver", tables.host.driver.library, f"{driver.library.copy.path} ({driver.library.kind})"
    yield "driver", "cuInit", driver.failure or driver.refusal
    if driver.nvml and driver.nvml.error:
        yield "driver", "NVML", f"error {driver.nvml.error}"


def _kernel_tests(facts: Facts) -> Iterator[Row]:
    for kernel_test in facts.kernel_tests:
        for step in kernel_test.steps:
            if step.outcome == "fail":
                yield "live test", step.name, f"fails: {step.summary}"


def _gpus(facts: Facts) -> Iterator[Row]:
    driver, host = facts.driver, facts.host
    counts = Counter(gpu.label for gpu in (*driver.gpus, *host.rocm.gpus))
    # The memory that is reported varies a little with the driver.
    memories = {f"{round(gpu.memory_mib / 1024)} GiB" for gpu in driver.gpus if gpu.memory_mib}
    yield "GPU", "GPUs", ", ".join(f"{count} × {label}" for label, count in sorted(counts.items()))
    yield "GPU", "GPU memory", ", ".join(sorted(memories))
    yield "GPU", "unusable GPUs", "; ".join(driver.unusable)
    yield "GPU", "GPUs that NVML sees", driver.nvml and driver.nvml.count
    yield "GPU", "NVIDIA cards on the bus", len(host.nvidia_cards)
    yield "GPU", "device nodes", len(host.device_nodes)


def _system(facts: Facts, survey: Survey) -> Iterator[Row]:
    host, environment = facts.host, facts.environment
    yield "system", "Python", minor_series(environment.python_version)
    yield "system", "platform", f"{environment.platform} {environment.machine}"
    yield "system", "glibc", host.libc
    yield "system", "ROCm", host.rocm.label
    yield "system", "Jetson Linux", host.l4t
    yield "system", "environment modules", " ".join(host.environment_modules)
    yield "other", "Python's release", environment.python_version
    yield "other", "kind of environment", environment.kind
    yield "other", "OS", survey.distribution
    yield "other", "kernel", host.description
    yield "other", "container", host.container
    flags = {"--build": facts.build, "--quick": facts.quick}
    yield "other", "taken with", " ".join(flag for flag, given in flags.items() if given)


def _framework(framework: Framework) -> Iterator[Row]:
    backend = " ".join(filter(None, (framework.backend, framework.cuda or framework.rocm)))
    yield "framework", framework.name, f"{framework.package.label} ({backend})"
    for step in framework.steps:
        if step.outcome == "fail":
            yield "live test", f"{framework.name}: {step.name}", f"fails: {step.summary}"


def _libraries(framework: Framework) -> Iterator[Row]:
    for need in framework.needs:
        found = _copy(need.found) if need.found else "not found"
        yield "library", f"{framework.name}: {_title(need)}", found


def _title(need: NeededFile) -> str:
    """Return the library's title, or the stem of a part such as libcudnn_ops, since parts share a title."""
    stem = stem_of(need.name)
    is_library = ".so" in need.name or need.name.endswith(".dll")
    if is_library and "_" in stem:
        return stem
    return need.title.removeprefix("the ").removeprefix("a ")


def _copy(copy: LocatedFile) -> str:
    """Return the file's label, with its size where no package vouches for it."""
    return copy.label if copy.owner else f"{copy.label}, {copy.size} bytes"


def _variables(facts: Facts) -> Iterator[Row]:
    for name, value in facts.variables.items():
        if _PER_JOB.match(name):
            continue
        if name.endswith("_VISIBLE_DEVICES"):
            value = _DEVICE.sub("<device>", value)
        topic = "other" if _INCIDENTAL.match(name) else "variable"
        yield topic, name, value or "(empty)"


def _packages(facts: Facts, tables: CudaTables) -> Iterator[Row]:
    frameworks = {framework.package.name for framework in facts.frameworks}
    related: set[str] = set()
    for framework in facts.frameworks:
        related.update(requirement.name for requirement in framework.requirements if requirement.severity)
        related.update(framework.variants)
    for package in sorted(facts.packages, key=lambda package: (package.name, package.version)):
        if package.name in frameworks and not package.build:
            continue  # the framework's own row says it all
        matters = package.name in related or tables.is_infrastructure(package.name)
        topic = "CUDA package" if matters else "package"
        yield topic, package.name, f"{package.version} {package.build}".strip()


def _toolkits(facts: Facts) -> Iterator[Row]:
    """Yield the toolkits. One that is made of wheels shows as its packages."""
    for toolkit in facts.toolkits:
        if toolkit.origin != "wheels":
            yield "toolkit", toolkit.root, toolkit.version or "present"


def _unused_copies(component: ComponentCopies, facts: Facts) -> Iterator[Row]:
    """Yield the copies that nothing loads. A package's copy shows as its package."""
    needs = [lookup.need for lookup in component.all_lookups(facts) if lookup.needed]
    used = {need.found.path for need in needs if need.found}
    for copy in component.copies:
        if not copy.owner and copy.path not in used and component.is_main_file(copy.path):
            yield "unused copy", copy.path, copy.version or "present"


class Machine(NamedTuple):
    name: str
    status: str
    table: Table


class _Equals(NamedTuple):
    first: Machine  # the only one that is kept, to save memory
    names: list[str]


def grouped(machines: Iterable[Machine]) -> tuple[Group, ...]:
    """Return the groups of equal machines. The baseline is the largest, or the first of the largest."""
    by_content: dict[frozenset[tuple[DiffKey, str]], _Equals] = {}
    for machine in machines:
        equals = by_content.setdefault(frozenset(machine.table.items()), _Equals(machine, []))
        equals.names.append(machine.name)
    if not by_content:
        return ()

    baseline = max(by_content.values(), key=lambda equals: len(equals.names)).first
    groups = []
    for machine, names in by_content.values():
        groups.append(Group(tuple(names), machine.status, tuple(_differences(baseline.table, machine.table))))
    return tuple(sorted(groups, key=_order))


def _differences(baseline: Table, other: Table) -> Iterator[Difference]:
    differing = [key for key in {**other, **baseline} if baseline.get(key) != other.get(key)]
    # A framework that only one side has is one difference, not one for each of its libraries.
    one_sided = {key.name for key in baseline.keys() ^ other.keys() if key.topic == "framework"}
    for key in sorted(differing, key=lambda key: TOPICS.index(key.topic)):
        if key.framework in one_sided:
            continue
        yield Difference(key.topic, key.name, key.topic in BREAKING_TOPICS, baseline.get(key), other.get(key))


def _order(group: Group) -> tuple[int, int]:
    """Return a sort key: the baseline, then by the most serious difference, then the smallest group."""
    topic = TOPICS.index(group.differences[0].topic) if group.differences else -1
    return topic, len(group.snapshots)
