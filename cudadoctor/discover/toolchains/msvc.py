"""The MSVC that a build on Windows gets, and whether it and nvcc accept each other.

Each states its bounds in a header: nvcc in crt/host_config.h, and MSVC's library in yvals_core.h.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from cudadoctor.discover.toolchains.build_files import find_program
from cudadoctor.files import groups_in_file, matching, read_text
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.toolchains import Msvc, Toolchain
from cudadoctor.model.tables.toolchains import ToolchainTable
from cudadoctor.model.values import release

_TOOLSET = re.compile(r"(.*)[\\/]VC[\\/]Tools[\\/]MSVC[\\/](\d+\.\d+\.\d+)(?=[\\/])", re.IGNORECASE)
_COMPILER = "VC/Tools/MSVC/{version}/bin/Hostx64/x64/cl.exe"
_DEFAULT_TOOLSET = "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt"
_VSWHERE = "Microsoft Visual Studio/Installer/vswhere.exe"
_EVERY_INSTALLATION = ("-products", "*", "-prerelease", "-sort", "-utf8", "-property", "installationPath")
# A developer prompt sets the first, and the second has setuptools keep such a prompt's compiler.
_CHOSEN_BY_PROMPT = ("VSCMD_ARG_TGT_ARCH", "DISTUTILS_USE_SDK")
_FIRST_OF_14 = 1900  # the _MSC_VER of toolset 14.0


class VisualStudio:
    def __init__(self, variables: dict[str, str], table: ToolchainTable, output: Callable[..., str]) -> None:
        self._variables, self._table = variables, table
        programs = variables.get("PROGRAMFILES(X86)")
        vswhere = matching(programs, _VSWHERE) if programs else []
        listed = output(vswhere[0], *_EVERY_INSTALLATION).splitlines() if vswhere else []
        self._installations = list(filter(os.path.isdir, map(str.strip, listed)))  # the newest first

    def compiler(self) -> LocatedFile | None:
        """A developer prompt's, else the default of the newest Visual Studio, as setuptools has it."""
        on_path = find_program("cl.exe", self._variables)
        from_prompt = [on_path.path] if on_path and any(map(self._variables.get, _CHOSEN_BY_PROMPT)) else []
        paths = [*from_prompt, *self._defaults(), *([on_path.path] if on_path else [])]
        return _described(paths[0]) if paths else None

    def against_nvcc(self, toolchain: Toolchain) -> Msvc | None:
        own = self._judged(self.compiler(), toolchain)
        if own is None or own.fits:
            return own
        paths = [
            path for root in self._installations for path in matching(root, _COMPILER.format(version="*"))
        ]
        others = sorted(map(_described, paths), key=lambda other: release(other.version), reverse=True)
        for other in others:
            if (judged := self._judged(other, toolchain)) and judged.fits:
                return replace(own, better=other)
        return own

    def _defaults(self) -> Iterator[str]:
        for root in self._installations:
            version = (read_text(os.path.join(root, _DEFAULT_TOOLSET)) or "").strip("\ufeff \r\n")
            yield from matching(root, _COMPILER.format(version=version or "*"))[-1:]

    def _judged(self, compiler: LocatedFile | None, toolchain: Toolchain) -> Msvc | None:
        if not (
            compiler and compiler.root and compiler.version and toolchain.nvcc and toolchain.nvcc.version
        ):
            return None
        table, msvc = self._table, Msvc(compiler, toolchain.nvcc.version)
        flags = " ".join(self._variables.get(name, "") for name in table.flags)
        for file in toolchain.files:
            is_config = file.found and file.found.name == "host_config.h" and table.any_gcc_flag not in flags
            if file.found and is_config and (bounds := groups_in_file(file.found.path, table.msvc_limits)):
                oldest, refused = (int(number) - _FIRST_OF_14 for number in bounds)
                msvc = replace(msvc, oldest=f"14.{oldest}", newest=f"14.{refused - 1}")
        header = os.path.join(
            compiler.root, "VC", "Tools", "MSVC", compiler.version, "include", "yvals_core.h"
        )
        wanted = None if table.any_cuda_flag in flags else groups_in_file(header, table.cuda_of_msvc)
        return replace(msvc, oldest_cuda=wanted[0]) if wanted else msvc


def _described(path: str) -> LocatedFile:
    """The compiler with its toolset's version, and with its Visual Studio as its root."""
    toolset = _TOOLSET.match(path)
    return LocatedFile(path, version=toolset[2], root=toolset[1]) if toolset else LocatedFile(path)
