"""Every CUDA toolkit that a package could come across."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator

from cudadoctor.discover import sysroot
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.libraries import Toolkit
from cudadoctor.model.tables.cuda import ToolkitTable


def find_toolkits(patient: Patient, table: ToolkitTable) -> tuple[Toolkit, ...]:
    toolkits: dict[str, Toolkit] = {}
    for origin, roots in _toolkit_candidates(patient, table):
        for root in roots:
            real = os.path.realpath(root)
            if real in toolkits or not os.path.isdir(real):
                continue
            if any(matching(real, sign) for sign in table.signs):
                nvcc = shutil.which("nvcc", path=os.path.join(root, "bin"))
                toolkits[real] = Toolkit(root, origin, toolkit_version(root), nvcc)
    return tuple(toolkits.values())


def nvcc_root(patient: Patient) -> str | None:
    nvcc = shutil.which("nvcc", path=patient.variables.get("PATH"))
    return nvcc and os.path.dirname(os.path.dirname(nvcc))


def toolkit_version(root: str) -> str | None:
    record = read_text(os.path.join(root, "version.json")) or ""
    if match := re.search(r'"cuda" *: *\{[^}]*"version" *: *"(\d+\.\d+)', record):
        return match[1]
    for folder in (os.path.join(root, "include"), *matching(root, "targets/*/include")):
        if version := headers_version(folder):
            return version
    return None


def headers_version(folder: str) -> str | None:
    text = read_text(os.path.join(folder, "cuda_runtime_api.h"), 16384) or ""
    match = re.search(r"#define +CUDART_VERSION +(\d{4,5})\b", text)
    return match and f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}"


def _toolkit_candidates(patient: Patient, table: ToolkitTable) -> Iterator[tuple[str, list[str]]]:
    """Each origin, with the folders there that may be toolkits."""
    environment, on_windows = patient.environment, patient.environment.platform == "win32"
    if environment.kind == "conda":
        yield "conda", [os.path.join(environment.prefix, "Library") if on_windows else environment.prefix]
    for site in environment.site_packages:
        for pattern in table.in_wheels:
            yield "wheels", matching(site, pattern)
    for name in table.variables:
        if root := patient.variables.get(name):
            yield name, [root]
    if on_windows:
        yield "system", matching(patient.variables.get("PROGRAMFILES", ""), table.under_program_files)
    else:
        for pattern in table.system:
            yield "system", [sysroot.located(path) for path in sysroot.paths(pattern)]
    if root := nvcc_root(patient):
        yield "PATH", [root]
    yield "Debian", [sysroot.located(table.debian)]
