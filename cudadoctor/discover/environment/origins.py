"""Whether a wheel with a plain linux tag was compiled here. Some makers rename theirs, and leave that tag."""

from __future__ import annotations

import glob
import os
import re
from functools import cache

from msgspec.structs import replace

from cudadoctor.binaries.elf import read_elf
from cudadoctor.distributions.metadata import Distribution, why_irreplaceable
from cudadoctor.files import read_bytes
from cudadoctor.model.facts.packages import FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.model.tables.cuda import CudaTables

_COMPILER = re.compile(rb"GCC: \([^\0]+")
_MOST_BYTES = 1 << 16


def with_origin(distribution: Distribution, prefix: str, tables: CudaTables) -> Package:
    """Its package, with why it could not be had again. In doubt the index is taken to have the wheel."""
    reason = why_irreplaceable(distribution, tables.wheels_only)
    if reason == FROM_AN_INDEXES_SOURCE and not _shows_local_build(distribution, prefix, tables):
        return replace(distribution.package, may_be_local_build=True)
    return replace(distribution.package, irreplaceable=reason)


def _shows_local_build(distribution: Distribution, prefix: str, tables: CudaTables) -> bool:
    was_built_by_uv = os.path.exists(os.path.join(distribution.record, "uv_build.json"))
    if was_built_by_uv or re.fullmatch(tables.sources_only, distribution.name):
        return True
    # A package may bundle others' libraries, but its extension modules are its own.
    for path in sorted(distribution.files, key=lambda path: os.path.basename(path).startswith("lib"))[:2]:
        binary = read_elf(path)
        if binary is None:
            continue
        if any(f"{folder}/".startswith(f"{prefix}/") for folder in (*binary.rpath, *binary.runpath)):
            return True
        offset, size = binary.sections.get(".comment", (0, 0))
        if _local_compilers(prefix).intersection(_compilers_in(path, offset, size)):
            return True
    return False


@cache
def _local_compilers(prefix: str) -> frozenset[bytes]:
    """How this machine's compilers sign their work. Each links a start file that it has signed itself."""
    patterns = (f"{glob.escape(root)}/lib*/gcc/*/*/crtbeginS.o" for root in ("/usr", prefix))
    files = [path for pattern in patterns for path in glob.glob(pattern)]
    return frozenset(name for path in files for name in _compilers_in(path, 0, _MOST_BYTES))


def _compilers_in(path: str, offset: int, size: int) -> list[bytes]:
    return _COMPILER.findall(read_bytes(path, offset, min(size, _MOST_BYTES)))
