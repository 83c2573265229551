"""A machine as a flat table, so that two can be compared. What differs between equal machines is left out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey.records import Survey
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series

# The topics that can break CUDA, the gravest first; then the rest.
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


class DiffKey(NamedTuple):
    topic: str
    name: str


Row = tuple[str, str, object]  # a topic, a name and a value; a false value is no trait


def diff_table(diagnosis: Diagnosis, survey: Survey, tables: CudaTables) -> dict[DiffKey, str]:
    facts, table = diagnosis.facts, dict[DiffKey, str]()
    rows = (
        *_findings(diagnosis),
        *_driver(facts),
        *_gpus(facts),
        *_system(facts, survey),
        *(row for framework in facts.frameworks for row in _framework(framework)),
        *_variables(facts),
        *_packages(facts, tables),
        *_copies(facts, survey),
    )
    own = _own_folders(facts)
    for topic, name, value in rows:
        if value:
            trait = DiffKey(topic, own.sub(_placeholder, name))
            text = own.sub(_placeholder, str(value))
            table[trait] = f"{table[trait]}; {text}" if trait in table else text
    return table


def _own_folders(facts: Facts) -> re.Pattern[str]:
    """Two environments may be equal though they lie in different folders."""
    environment = facts.environment
    site = next(iter(environment.site_packages), None)
    prefix = environment.prefix if environment.kind != "system" else None
    patterns = (re.escape(folder) if folder else "(?!)" for folder in (site, prefix))
    return re.compile(r"(?<![\w.-])(?:(?P<site>{})|{})(?![\w.-])".format(*patterns))


def _placeholder(match: re.Match[str]) -> str:
    return "site-packages" if match["site"] else "<env>"


def _findings(diagnosis: Diagnosis) -> Iterator[Row]:
    for finding in (*diagnosis.errors, *diagnosis.warnings):
        yield "finding", f"{finding.severity} [{finding.rule}]", finding.message
    yield "finding", "incomplete", "; ".join(diagnosis.gaps)


def _driver(facts: Facts) -> Iterator[Row]:
    driver, host = facts.driver, facts.host
    yield "driver", "driver", driver.version
    yield "driver", "the driver's CUDA", driver.cuda
    yield "driver", "kernel module", host.kernel_module or host.rocm.kernel_module
    yield "driver", "loaded modules", " ".join(sorted(host.modules))
    yield "driver", "libcuda.so.1", driver.library and f"{driver.library.copy.path} ({driver.library.kind})"
    yield "driver", "cuInit", driver.failure or driver.refusal
    yield "driver", "NVML", driver.nvml and driver.nvml.error and f"error {driver.nvml.error}"
    for step in (step for ladder in facts.kernel_tests for step in ladder.steps if step.outcome == "fail"):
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
    yield "other", "taken with", " ".join(["--build"] * facts.build + ["--quick"] * facts.quick)


def _framework(framework: Framework) -> Iterator[Row]:
    backend = " ".join(filter(None, (framework.backend, framework.cuda or framework.rocm)))
    yield "framework", framework.name, f"{framework.package.label} ({backend})"
    for need in framework.needs:
        yield (
            "library",
            f"{framework.name}: {_title(need.title, need.name)}",
            _copy(need.found) if need.found else "not found",
        )
    for step in (step for step in framework.steps if step.outcome == "fail"):
        yield "live test", f"{framework.name}: {step.name}", f"fails: {step.summary}"


def _title(title: str, file: str) -> str:
    return stem_of(file) if "_" in file and ".so" in file else title.removeprefix("the ").removeprefix("a ")


def _copy(copy: LocatedFile) -> str:
    """A file that no package vouches for is told apart by its size."""
    return copy.label if copy.owner else f"{copy.label}, {copy.size} bytes"


def _variables(facts: Facts) -> Iterator[Row]:
    for name, value in facts.variables.items():
        if name.endswith("_VISIBLE_DEVICES"):
            value = _DEVICE.sub("<device>", value)
        if not _PER_JOB.match(name):
            yield "other" if _INCIDENTAL.match(name) else "variable", name, value or "(empty)"


def _packages(facts: Facts, tables: CudaTables) -> Iterator[Row]:
    frameworks = {framework.package.name for framework in facts.frameworks}
    related = {r.name for f in facts.frameworks for r in f.requirements if r.stakes}
    related |= {name for framework in facts.frameworks for name in framework.variants}
    for package in sorted(facts.packages, key=lambda package: (package.name, package.version)):
        matters = package.name in related or tables.is_infrastructure(package.name)
        if package.name not in frameworks or package.build:
            yield (
                "CUDA package" if matters else "package",
                package.name,
                f"{package.version} {package.build}".strip(),
            )


def _copies(facts: Facts, survey: Survey) -> Iterator[Row]:
    """Packages' copies show as their packages."""
    yield from (("toolkit", t.root, t.version or "present") for t in facts.toolkits if t.origin != "wheels")
    for component_copies in survey.components:
        used = {
            lookup.need.found.path
            for lookup in component_copies.all_lookups(facts)
            if lookup.needed and lookup.need.found
        }
        for copy in component_copies.copies:
            if (
                not copy.owner
                and copy.path not in used
                and component_copies.stem in (None, stem_of(copy.path))
            ):
                yield "unused copy", copy.path, copy.version or "present"
