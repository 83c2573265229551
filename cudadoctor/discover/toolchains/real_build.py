"""Compile and link a small piece of CUDA code in a scratch folder, and read why that failed."""

from __future__ import annotations

import os
import re
import tempfile

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.live.child_variables import import_variables
from cudadoctor.discover.live.kernel_test import USUAL_ARCHITECTURE
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.replies import Reply
from cudadoctor.discover.toolchains.architectures import written_for
from cudadoctor.discover.toolchains.build_files import BuildFiles
from cudadoctor.files import read_text
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.facts.toolchains import BuildFile, Toolchain
from cudadoctor.model.tables.toolchains import BuildFileSpec, ToolchainTable

_SECONDS = 600
_MOST_LINES, _LONGEST_LINE = 4, 400  # a longer line is a compiler's command, which may hold -Werror


def with_real_build(
    toolchain: Toolchain, files: BuildFiles, context: DiscoveryContext, prober: Prober
) -> Toolchain:
    recipe, table = files.recipe, context.tables.toolchains
    folder = tempfile.mkdtemp(dir=prober.scratch)
    variables = import_variables(context.patient.variables, folder, context)
    variables = {name: value for name, value in variables.items() if not name.startswith("LD_DEBUG")}
    variables |= {"CUDA_VISIBLE_DEVICES": "", "LC_ALL": "C"}
    if recipe.architectures and toolchain.architectures_set in (None, "native"):
        usual = f"{USUAL_ARCHITECTURE // 10}.{USUAL_ARCHITECTURE % 10}"
        variables[recipe.architectures] = written_for(recipe.architectures, toolchain.capabilities or [usual])
    log = os.path.join(folder, "build.log")
    answer = prober.ask(
        f"builds/{recipe.probe}",
        Reply,
        context.patient.environment.python,
        variables,
        _SECONDS,
        folder=folder,
        log=log,
        nvcc=toolchain.nvcc and toolchain.nvcc.path,
    )
    printed = without_credentials((read_text(log) or "").replace(folder + os.sep, ""))
    steps = [_with_reason(step, printed, table) if step.outcome == "fail" else step for step in answer.steps]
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
