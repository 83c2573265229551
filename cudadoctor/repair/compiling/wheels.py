"""The wheels that were compiled for an environment: what they must hold, and where they are kept."""

from __future__ import annotations

import hashlib
import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from cudadoctor.apply.system.permissions import make_folder
from cudadoctor.binaries.fatbin import read_gpu_code
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.facts.gpu_code import Image

_NOTE = "build.json"
_LIBRARY = re.compile(r"\.so[.\d]*$")


class Build(msgspec.Struct):
    """All that a wheel was built from and for. It is stored beside the wheel."""

    schema: int
    address: str | None  # None for an index's sdist
    source: str  # a digest of its files
    framework: str | None
    cuda: str
    capabilities: tuple[str, ...]
    python: str
    settings: str  # a digest, since the user's flags may hold anything

    def folder(self, prefix: Path) -> Path:
        return prefix / STATE_FOLDER / "wheels" / digest_of(self)


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def kept_wheel(build: Build, prefix: Path) -> Path | None:
    return next(filter(zipfile.is_zipfile, build.folder(prefix).glob("*.whl")), None)


def keep(wheel: Path, build: Build, prefix: Path) -> Path:
    """Move the wheel's folder into its place in one step."""
    (wheel.parent / _NOTE).write_bytes(msgspec.json.encode(build))
    folder = build.folder(prefix)
    make_folder(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    return wheel.parent.rename(folder) / wheel.name


def build_of(wheel: Path, prefix: Path) -> Build | None:
    """The note beside one of our wheels. It is looked for in this prefix, which may have been moved."""
    if wheel.parts[-4:-2] != (STATE_FOLDER, "wheels"):
        return None
    try:
        return msgspec.json.decode(
            read_text(str(prefix.joinpath(*wheel.parts[-4:-1], _NOTE))) or "", type=Build
        )
    except msgspec.DecodeError:
        return None


def gpu_code_in(wheel: Path, scratch: Path) -> set[Image]:
    images: set[Image] = set()
    with zipfile.ZipFile(wheel) as archive:
        for name in filter(_LIBRARY.search, archive.namelist()):
            code = read_gpu_code(archive.extract(name, scratch))
            images.update(image for containers in code.containers for image in containers.images)
    return images


def labels(images: Iterable[Image]) -> str:
    return ", ".join(image.label for image in sorted(images))
