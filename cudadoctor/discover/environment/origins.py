"""Where a package came from: an index, a known source, or a compiler of this machine."""

from __future__ import annotations

import glob
import os
import re
from functools import cache
from urllib.parse import unquote

from msgspec.structs import replace

from cudadoctor.binaries.elf import read_elf
from cudadoctor.distributions.metadata import Distribution, why_irreplaceable
from cudadoctor.files import groups_in_file, read_bytes
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.facts.packages import FROM_A_FILE, FROM_AN_INDEXES_SOURCE, VENDORS_BUILD, Package
from cudadoctor.model.tables.cuda import CudaTables

_COMPILER = re.compile(rb"GCC: \([^\0]+")
_MOST_BYTES = 1 << 16


def with_origin(distribution: Distribution, prefix: str, tables: CudaTables) -> Package:
    """Its package, with why it could not be had again. In doubt the index is taken to have the wheel."""
    reason = why_irreplaceable(distribution, tables.wheels_only)
    if reason and _can_be_had_again(distribution, reason, prefix, tables):
        return replace(distribution.package, off_index=reason)
    # Some makers rename their wheels for the index, and leave the plain linux tag inside.
    if reason == FROM_AN_INDEXES_SOURCE and not _shows_local_build(distribution, prefix, tables):
        return replace(distribution.package, may_be_local_build=True)
    return replace(distribution.package, irreplaceable=reason)


def _can_be_had_again(distribution: Distribution, reason: str, prefix: str, tables: CudaTables) -> bool:
    """Whether a source in rules/sources offers such a build, or cudadoctor compiled it."""
    source = tables.source_of(distribution.name)
    if reason == FROM_A_FILE:
        found = groups_in_file(os.path.join(distribution.record, "direct_url.json"), r'"url": *"([^"#?]+)')
        address = unquote(found[0]) if found else ""
        return _is_compiled_by_us(address, prefix) or bool(source and source.offers(address))
    if source is None or not source.has_wheels:
        return False
    if reason == VENDORS_BUILD:
        return source.has_label(distribution.package.version)
    return reason == FROM_AN_INDEXES_SOURCE  # its setup.py fetched the makers' wheel, or compiled the same


def _is_compiled_by_us(address: str, prefix: str) -> bool:
    """From an index's source. The index may give the name of a package from elsewhere to a stranger's."""
    kept = re.fullmatch(rf"file://.*/({re.escape(STATE_FOLDER)}/wheels/\w+)/[^/]+", address)
    note = os.path.join(prefix, kept[1], "build.json") if kept else ""
    return groups_in_file(note, r'"address": *null') is not None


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
