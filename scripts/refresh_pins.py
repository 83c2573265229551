"""Write rules/cuda/pins.yaml from the metadata of the wheels on the package index.

Pinned requirements do not show what their packages ask of each other, and `check --lock` is offline.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import urllib.request
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cudadoctor.distributions.requirements import Dependency

TABLE = Path(__file__).parents[1] / "rules/cuda/pins.yaml"
HEAD = """\
# Source: the METADATA of each release's wheel for Linux on x86-64, on PyPI. `make pins` writes this file.
# By package: a requirement, and the releases that declare it.
pins:
"""
# Each package's first release in the table, and a pattern for the requirements that are kept.
RECORDED = {
    "jax": ("0.4.14", "jaxlib"),
    "numba": ("0.57", "numpy|llvmlite"),
    "tensorflow": ("2.13", "numpy"),
    "torch": ("1.13", "triton|nvidia-.*|cuda-.*"),
    "torchaudio": ("0.13", "torch"),
    "torchvision": ("0.14", "torch"),
    "vllm": ("0.3", "torch|torchaudio|torchvision|xformers"),
    "xformers": ("0.0.16", "torch"),
}
_BLOCK = 1 << 18


class RemoteFile(io.RawIOBase):
    """A file that is read by range requests, since a wheel can have a gigabyte."""

    def __init__(self, address: str, size: int) -> None:
        self._address, self._size, self._position = address, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        request = urllib.request.Request(
            self._address, headers={"Range": f"bytes={self._position}-{end - 1}"}
        )
        with urllib.request.urlopen(request, timeout=120) as answer:
            if answer.status != 206:
                raise OSError(f"{self._address} is not served in ranges")
            data = answer.read()
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def files_on(index: str, package: str) -> list[dict]:
    """Return the package's wheels that are not yanked, as PEP 691 lists them."""
    page = f"{index.rstrip('/')}/{package}/"
    request = urllib.request.Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urllib.request.urlopen(request, timeout=120) as answer:
        files = json.load(answer)["files"]
    return [
        file | {"url": urljoin(page, file.get("url", ""))}
        for file in files
        if file["filename"].endswith(".whl") and not file.get("yanked")
    ]


def requirements_of(file: dict) -> list[str]:
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(file["url"], file["size"]), _BLOCK)) as wheel:
        name = next(name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return re.findall(r"(?m)^Requires-Dist: *(.+?)\r?$", wheel.read(name).decode())


def rows_of(requirements: dict[Version, list[str]], kept: str) -> dict[str, list[str]]:
    rows = defaultdict(list)
    for version in sorted(requirements):
        for asked in map(Dependency, requirements[version]):
            if re.fullmatch(kept, asked.name) and asked.specifier and not asked.only_with:
                marker = f"; {Requirement(asked.text).marker}" if asked.marker else ""
                rows[asked.name + asked.specifier + marker].append(str(version))
    return dict(sorted(rows.items(), key=lambda row: Dependency(row[0]).name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index-url", default=os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple"))
    index = parser.parse_args().index_url
    lines = []
    for package, (first, kept) in RECORDED.items():
        wheels = {}
        for file in files_on(index, package):
            version = parse_wheel_filename(file["filename"])[1]
            is_for_linux = re.search(r"linux.*_x86_64|-any\.whl", file["filename"])
            if is_for_linux and version >= Version(first) and not version.is_prerelease:
                wheels[version] = file
        with ThreadPoolExecutor(4) as pool:
            requirements = dict(zip(wheels, pool.map(requirements_of, wheels.values()), strict=True))
        lines.append(f"  {package}:")
        lines += [f"    '{text}': [{', '.join(own)}]" for text, own in rows_of(requirements, kept).items()]
    TABLE.write_text(HEAD + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
