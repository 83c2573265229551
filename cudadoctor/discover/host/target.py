"""The machine that --driver and --gpu declare, and whether an image's cuda-compat library will serve it.

That choice is the NVIDIA Container Toolkit's: cmd/nvidia-cdi-hook/cudacompat.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.driver import CompatLibrary, Driver, Gpu
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import release

_MAX_LENGTH = 200
_DRIVER = re.compile(r"(?:DRIVER|NVIDIA-DRIVER|R|V)?[ -]?(\d{3,4}(?:\.\d{1,3}){0,2})", re.ASCII)
_CUDA = re.compile(r"(?:CUDA|CU)?[ _=-]?(\d\d)(?:\.?(\d{1,2})(?:\.\d{1,3})?|\.X)?", re.ASCII)
_CAPABILITY = re.compile(r"(?:SM|COMPUTE|CC)?[ _-]?(\d{1,2})\.?(\d)[AF]?", re.ASCII)
_GFX = re.compile(r"(GFX[0-9A-F]{3,4})(:[A-Z]+[+-])*")  # as rocminfo prints it: gfx90a:sramecc+:xnack-
_OLDEST_BRANCH, _LAST_BRANCH = 300, 999
_OLDEST_CUDA, _LAST_MINOR = (10, 2), 9


def declared_driver(driver: str | None, gpus: Sequence[str], tables: CudaTables) -> Driver:
    names = [name for name in re.split("[,;]", ",".join(gpus)) if name.strip()]
    declared = parse_driver(driver, tables) if driver else Driver()
    return replace(declared, gpus=tuple(parse_gpu(name, index, tables) for index, name in enumerate(names)))


def parse_driver(text: str, tables: CudaTables) -> Driver:
    """The driver that --driver names. Its version or its CUDA version can be unknown."""
    spelt = _plain(text)
    numbered, by_cuda = _DRIVER.fullmatch(spelt), _CUDA.fullmatch(spelt)
    if numbered and _OLDEST_BRANCH <= release(numbered[1])[0] <= _LAST_BRANCH:
        return numbered_driver(numbered[1], tables)
    if by_cuda and _is_cuda(int(by_cuda[1]), int(by_cuda[2] or 0), tables, is_named=spelt.startswith("CU")):
        return Driver(cuda=f"{int(by_cuda[1])}.{int(by_cuda[2] or 0)}")
    raise DoctorError(
        f"--driver {text[:_MAX_LENGTH]!r} is no driver: write 535, R535, 535.104.05 or cuda12.2"
    )


def _is_cuda(major: int, minor: int, tables: CudaTables, *, is_named: bool) -> bool:
    """Whether that release exists or may follow the table's. A bare number gets less benefit of the doubt."""
    newest = tables.majors[-1]
    if major >= newest:
        return major <= newest + (3 if is_named else 1) and minor <= _LAST_MINOR
    return (_OLDEST_CUDA[0], 0) <= (major, minor) <= _OLDEST_CUDA or bool(
        tables.cuda_release(f"{major}.{minor}")
    )


def numbered_driver(version: str, tables: CudaTables) -> Driver:
    branch = release(version)[0]
    # Windows numbers run a little past their branch's. Anything further is newer than the table.
    if branch > release(tables.releases[-1].driver)[0] + 4:
        return Driver(version=version)
    reached = [row.cuda for row in tables.releases if release(row.driver)[0] <= branch]
    if not reached:
        return Driver(version=version, cuda_below=tables.releases[0].cuda)
    return Driver(version=version, cuda=reached[-1])


def parse_gpu(text: str, index: int, tables: CudaTables) -> Gpu:
    spelt = _plain(text)
    if match := _GFX.fullmatch(spelt):
        return Gpu(index, match[1].lower(), gfx=match[1].lower())
    match = _CAPABILITY.fullmatch(spelt)
    if match and int(match[1]) >= 3:
        return Gpu(index, f"sm_{int(match[1])}{match[2]}", f"{int(match[1])}.{match[2]}")
    words = re.sub(r"(?<=RTX|GTX)(?=\d|A\d)|(?<=\d)(?=TI\b|SUPER\b)|[-_]", " ", spelt)
    hits = []  # the longest wins
    for architecture in tables.architectures:
        for name in architecture.gpus:
            if hit := re.search(rf"\b(?:{name})\b", words):
                hits.append((len(hit[0]), architecture.capability))
    if not hits:
        raise DoctorError(
            f"--gpu {text[:_MAX_LENGTH]!r} is not a GPU that is known here: "
            "give its capability, as sm_89, or an AMD GPU's target, as gfx90a"
        )
    return Gpu(index, " ".join(text.split()), max(hits)[1])


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:_MAX_LENGTH]).upper().split()).strip("\"'")


def with_forward_compatibility(driver: Driver, tables: CudaTables) -> Driver:
    """A declared driver as a compat library would raise it. On a real host the library answers for itself."""
    for library in driver.compat_libraries:
        cuda = library.cuda or (numbered_driver(library.version, tables).cuda if library.version else None)
        is_newer = driver.cuda and release(cuda) > release(driver.cuda)
        if is_newer and _takes_branch(library, driver, tables) and _takes_gpus(library, driver, tables):
            return replace(driver, cuda=cuda, compat=library, own_cuda=driver.cuda)
    return driver


def _takes_branch(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    first = tables.cuda_release(driver.cuda)
    version = driver.version or (first.driver if first else None)
    return library.branches is None or (version is not None and release(version)[0] in library.branches)


def _takes_gpus(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    compat = tables.host.driver.compat
    if os.path.basename(os.path.dirname(library.path)) == compat.orin_folder:
        return bool(driver.gpus) and all(gpu.capability == compat.orin for gpu in driver.gpus)
    return tables.host.are_data_centre(driver.gpus)
