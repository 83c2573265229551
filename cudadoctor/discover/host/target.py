"""The machine that --driver and --gpu declare, as people write it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import release

_MAX_LENGTH = 200
_DRIVER = re.compile(r"(?:DRIVER|NVIDIA-DRIVER|R|V)?[ -]?(\d{3,4}(?:\.\d{1,3}){0,2})", re.ASCII)
_CUDA = re.compile(r"(?:CUDA|CU)?[ _=-]?(\d\d)(?:\.?(\d{1,2})(?:\.\d{1,3})?|\.X)?", re.ASCII)
_CAPABILITY = re.compile(r"(?:SM|COMPUTE|CC)?[ _-]?(\d{1,2})\.?(\d)[AF]?", re.ASCII)
_GFX = re.compile(r"(GFX[0-9A-F]{3,4})(:[A-Z]+[+-])*")  # as rocminfo prints it: gfx90a:sramecc+:xnack-
_OLDEST_BRANCH = 300


def declared_driver(driver: str | None, gpus: Sequence[str], tables: CudaTables) -> Driver:
    version, cuda = parse_driver(driver, tables) if driver else (None, None)
    names = [name for text in gpus for name in re.split("[,;]", text) if name.strip()]
    return Driver(
        version=version, cuda=cuda, gpus=tuple(parse_gpu(n, i, tables) for i, n in enumerate(names))
    )


def parse_driver(text: str, tables: CudaTables) -> tuple[str | None, str | None]:
    """The driver's version and its CUDA version. Either can be unknown."""
    spelt = _plain(text)
    if (match := _DRIVER.fullmatch(spelt)) and release(match[1])[0] >= _OLDEST_BRANCH:
        return match[1], cuda_of_driver(match[1], tables)
    if match := _CUDA.fullmatch(spelt):
        return None, f"{int(match[1])}.{int(match[2] or 0)}"
    raise DoctorError(
        f"--driver {text[:_MAX_LENGTH]!r} is no driver: write 535, R535, 535.104.05 or cuda12.2"
    )


def cuda_of_driver(version: str, tables: CudaTables) -> str | None:
    branch = release(version)[0]
    # Windows numbers run a little past their branch's. Anything further is newer than the table.
    if branch > release(tables.releases[-1].driver)[0] + 4:
        return None
    reached = [row.cuda for row in tables.releases if release(row.driver)[0] <= branch]
    return reached[-1] if reached else "10.2"


def parse_gpu(text: str, index: int, tables: CudaTables) -> Gpu:
    spelt = _plain(text)
    if match := _GFX.fullmatch(spelt):
        return Gpu(index, match[1].lower(), gfx=match[1].lower())
    if (match := _CAPABILITY.fullmatch(spelt)) and int(match[1]) >= 3:
        return Gpu(index, f"sm_{int(match[1])}{match[2]}", f"{int(match[1])}.{match[2]}")
    words = re.sub(r"(?<=RTX|GTX)(?=\d|A\d)|(?<=\d)(?=TI\b|SUPER\b)|[-_]", " ", spelt)
    hits = [
        (len(hit[0]), architecture.capability)
        for architecture in tables.architectures
        for name in architecture.gpus
        if (hit := re.search(rf"\b(?:{name})\b", words))
    ]
    if not hits:
        raise DoctorError(
            f"--gpu {text[:_MAX_LENGTH]!r} is not a GPU that is known here: "
            "give its capability, as sm_89, or an AMD GPU's target, as gfx90a"
        )
    return Gpu(index, " ".join(text.split()), max(hits)[1])


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:_MAX_LENGTH]).upper().split()).strip("\"'")
