"""Examine each way of building that matters here: predict it from the files, and then try it."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.host import limits
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.probing import ImportReply, Prober, script_of
from cudadoctor.discover.toolchains.build_files import BuildFiles
from cudadoctor.discover.toolchains.compilers import Compilers, capabilities_of, written_for
from cudadoctor.discover.toolchains.recipes import WantedBuild
from cudadoctor.files import read_text
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.toolchains import BuildFile, Toolchain
from cudadoctor.model.tables.toolchains import BuildFileSpec, Recipe, ToolchainTable

_BUILD_SECONDS = 600
_COMPILER_FAILED = r"CompileError|LinkError|ExecError|CalledProcessError|SystemExit"  # the last is setup()'s
_MOST_LINES, _LONGEST_LINE = 4, 400  # a longer line is a compiler's command, which may hold -Werror


def with_toolchains(
    wanted: Sequence[WantedBuild],
    facts: Facts,
    context: DiscoveryContext,
    loader: Loader,
    versions: VersionQuery,
    prober: Prober,
    pool: Executor,
) -> Facts:
    compilers = Compilers(facts, context, loader, versions, prober)

    def examined(build: WantedBuild) -> Toolchain:
        toolchain = compilers.predict(build)
        if build.recipe.jobs and toolchain.severity != "info":
            toolchain = _with_settings(toolchain, build.recipe, facts, context)
        if build.recipe.probe and _is_worth_building(toolchain, facts):
            toolchain = _with_real_build(
                toolchain, compilers.files_for(build, toolchain), build.installed, facts, context, prober
            )
        return toolchain

    toolchains = tuple(pool.map(examined, wanted))
    frameworks = facts.frameworks
    for toolchain in toolchains:
        framework = facts.framework(toolchain.framework)
        if framework and toolchain.uses_nvcc and toolchain.severity != "info":
            builder = framework.extends or framework.name
            frameworks = tuple(
                _without_compilers(other) if other.name == builder else other for other in frameworks
            )
    return replace(facts, toolchains=toolchains, frameworks=frameworks)


def _is_worth_building(toolchain: Toolchain, facts: Facts) -> bool:
    framework = facts.framework(toolchain.framework)
    if facts.quick or not toolchain.nvcc or (framework and framework.examined == "import failed"):
        return False
    return toolchain.severity != "info" or toolchain.looks_sound


def _with_settings(
    toolchain: Toolchain, recipe: Recipe, facts: Facts, context: DiscoveryContext
) -> Toolchain:
    processors, gigabytes = limits.processors(), limits.gigabytes()
    jobs = min(processors, int((gigabytes or 0) // context.tables.toolchains.gigabytes_per_job))
    settings = [f"{recipe.jobs}={max(1, jobs)}"]
    capabilities = capabilities_of(facts.driver.gpus, None)
    if recipe.architectures and capabilities:
        value = written_for(recipe.architectures, capabilities)
        settings.insert(0, f'{recipe.architectures}="{value}"')
    memory = f" and {gigabytes:.0f} GB of free memory" if gigabytes else ""
    noun = "processor" if processors == 1 else "processors"
    return replace(toolchain, settings=tuple(settings), resources=f"{processors} {noun}{memory}")


def _without_compilers(framework: Framework) -> Framework:
    """The framework less its optional needs of nvcc and gcc, which would repeat the toolchain's faults."""
    needs = [
        need for need in framework.needs if need.component not in ("nvcc", "cc") or need.severity == "error"
    ]
    return replace(framework, needs=tuple(needs))


def _with_real_build(
    toolchain: Toolchain,
    files: BuildFiles,
    builder: InstalledFramework | None,
    facts: Facts,
    context: DiscoveryContext,
    prober: Prober,
) -> Toolchain:
    """The toolchain with the steps of a small real build in a scratch folder, and what that lacked."""
    # A quick check builds nothing, and need not import the live tests.
    from cudadoctor.discover.live.blame import TracebackAnalysis
    from cudadoctor.discover.live.importer import import_variables
    from cudadoctor.discover.live.kernel_test import USUAL_ARCHITECTURE
    from cudadoctor.discover.live.stand_ins import with_stand_in_home

    recipe, table = files.recipe, context.tables.toolchains
    folder = tempfile.mkdtemp(dir=prober.scratch)
    variables = with_stand_in_home(import_variables(context.patient.variables, context), folder, ())
    variables |= {"CUDA_VISIBLE_DEVICES": "", "LC_ALL": "C"}
    if recipe.architectures and toolchain.architectures_set in (None, "native"):
        usual = f"{USUAL_ARCHITECTURE // 10}.{USUAL_ARCHITECTURE % 10}"
        variables[recipe.architectures] = written_for(recipe.architectures, toolchain.capabilities or [usual])
    log = os.path.join(folder, "build.log")
    answer = prober.ask(
        f"builds/{recipe.probe}",
        ImportReply,
        context.patient.environment.python,
        variables,
        _BUILD_SECONDS,
        folder=folder,
        log=log,
        describer=script_of("imports"),
        nvcc=toolchain.nvcc and toolchain.nvcc.path,
    )
    printed = without_credentials((read_text(log) or "").replace(folder + os.sep, ""))
    steps = [_with_reason(step, printed, table) if step.outcome == "fail" else step for step in answer.steps]
    chain = next(iter(answer.reply.raised.values()), ())
    if builder and chain and not re.search(_COMPILER_FAILED, " ".join(error.kind for error in chain)):
        analysis = TracebackAnalysis(facts.frameworks, context)
        blame = analysis.blame(builder, chain, guess=chain[0].kind in ("ImportError", "TypeError"))
        steps = [replace(step, blame=blame) if step.outcome == "fail" else step for step in steps]
    if answer.broke:
        steps.append(TestStep(recipe.activity, "unknown", f"the build {answer.broke}"))
    toolchain = replace(toolchain, steps=tuple(steps))
    return _with_lacking(toolchain, printed, files, table) if toolchain.failure else toolchain


def _with_reason(step: TestStep, printed: str, table: ToolchainTable) -> TestStep:
    """The step with the compiler's first errors, since the exception only says that a compiler failed."""
    lines = [line.strip() for line in printed.splitlines() if len(line) <= _LONGEST_LINE]
    errors = list(dict.fromkeys(line for line in lines if re.search(table.errors, line)))[:_MOST_LINES]
    raised = [line[:_LONGEST_LINE] for line in step.detail.splitlines()]
    return replace(step, detail="\n".join([*errors, *raised]), output="")


def _with_lacking(toolchain: Toolchain, printed: str, files: BuildFiles, table: ToolchainTable) -> Toolchain:
    """The toolchain with each file that a compiler did not find as lacking, whatever the search predicted."""
    named = dict.fromkeys(re.findall(table.lacking_header, printed), BuildFileSpec("headers"))
    for name in re.findall(table.lacking_library, printed):
        named[f"lib{name}.so"] = BuildFileSpec("library")
    by_name: dict[str, BuildFile] = {file.name: file for file in toolchain.files}
    if toolchain.lacking:
        named = {name: spec for name, spec in named.items() if name in by_name}
    for name, spec in named.items():
        file = by_name.get(name) or files.find(name, table.files.get(name, spec))
        by_name[name] = replace(file, found=None, spare=file.spare or file.found)
    return replace(toolchain, files=tuple(by_name.values()))
