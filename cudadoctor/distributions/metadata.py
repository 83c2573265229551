"""Read pip's and conda's records of what is installed."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from cudadoctor.files import names_in, read_text, size_of
from cudadoctor.model.facts.packages import Package, canonical

# The files that CUDA faults come down to. Indexing every file of every package would take seconds.
_NOTABLE_END = r"(?:\.so[.\d]*|\.(?:bc|dll|pyd|pth)|/(?:ptxas[\w-]*|nvcc)(?:\.exe)?|/cuda_runtime\.h)"
_NOTABLE_PATH = re.compile(_NOTABLE_END + "$")
_NOTABLE_ROW = re.compile(_NOTABLE_END + r'"?,[^,\n]*,\d*\r?$', re.MULTILINE)
_HEADER = re.compile(r"^(Name|Version|Requires-Dist): *(.*?)\r?$", re.MULTILINE)
# Local labels of builds that an index serves. Any other marks a vendor's or the user's own build.
_PUBLIC_LABEL = re.compile(r"(cpu|cu\d+|rocm[\d.]+|xpu)")


class Recorded(NamedTuple):
    size: int | None
    digest: str  # pip's sha256=… or conda's hexadecimal; empty where there is none


@dataclass(eq=False)
class Distribution:
    package: Package
    requires: tuple[str, ...]
    record: str  # the dist-info folder or conda-meta file
    files: dict[str, Recorded] = field(default_factory=dict)  # the notable ones, by absolute path
    dist_infos: dict[str, int | None] = field(default_factory=dict)  # conda: each one's INSTALLER's size
    twin: Distribution | None = None  # conda: the dist-info inside it, which has the Python requirements

    def share_on_disk(self) -> float:
        intact = sum(size_of(path) == recorded.size for path, recorded in self.files.items())
        return intact / max(1, len(self.files))


class _CondaPath(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    sha256: str | None = None
    size_in_bytes: int | None = None
    prefix_placeholder: str | None = None


class _CondaPaths(msgspec.Struct):
    paths: list[_CondaPath] = []


class _CondaRecord(msgspec.Struct):
    name: str
    version: str
    build: str = ""
    depends: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    paths_data: _CondaPaths | None = None


def pip_packages(folder: str, wheels_only: str) -> Iterator[Distribution]:
    for name in names_in(folder):
        # pip renames a package to ~name while it replaces it, and leaves that behind if it is killed.
        if name.endswith((".dist-info", ".egg-info")) and not name.startswith("~"):
            yield _pip_package(folder, name, wheels_only)


def conda_packages(prefix: str) -> Iterator[Distribution]:
    for name in names_in(os.path.join(prefix, "conda-meta")):
        if name.endswith(".json"):
            yield _conda_package(prefix, name)


def all_recorded_files(installed: Distribution) -> dict[str, Recorded]:
    """Every file of a pip package's RECORD."""
    lines = (read_text(os.path.join(installed.record, "RECORD")) or "").splitlines()
    return dict(_record_rows(installed.package.location, lines))


def _pip_package(folder: str, name: str, wheels_only: str) -> Distribution:
    record = os.path.join(folder, name)
    metadata = (
        read_text(os.path.join(record, "METADATA")) or read_text(os.path.join(record, "PKG-INFO")) or ""
    )
    headers = _HEADER.findall(re.split(r"\n\r?\n", metadata, maxsplit=1)[0])
    fields = dict(reversed(headers))
    folder_name, _, folder_version = name.rpartition(".")[0].partition("-")
    version = fields.get("Version") or folder_version.partition("-")[0]
    name = canonical(fields.get("Name") or folder_name)
    package = Package(name, version, "pip", folder, "", _irreplaceable(record, name, version, wheels_only))
    text = read_text(os.path.join(record, "RECORD")) or ""
    rows = [
        text[text.rfind("\n", 0, match.start()) + 1 : match.end()] for match in _NOTABLE_ROW.finditer(text)
    ]
    requires = tuple(value for key, value in headers if key == "Requires-Dist")
    return Distribution(package, requires, record, dict(_record_rows(folder, rows)))


def _record_rows(folder: str, lines: list[str]) -> Iterator[tuple[str, Recorded]]:
    for row in csv.reader(
        line.strip() for line in lines if len(line) < 8192 and not re.search("[\0\r].", line)
    ):
        if len(row) == 3:
            size = int(row[2]) if row[2].isdecimal() and len(row[2]) < 20 else None
            yield os.path.normpath(os.path.join(folder, row[0])), Recorded(size, row[1])


def _irreplaceable(record: str, name: str, version: str, wheels_only: str) -> str | None:
    if record.endswith(".egg-info"):
        return "built from source"
    if origin := read_text(os.path.join(record, "direct_url.json")):
        if re.search(r'"editable": *true', origin):
            return "an editable install"
        return "installed from a file or URL" if '"archive_info"' in origin else "built from source"
    label = version.partition("+")[2]
    if label and not _PUBLIC_LABEL.fullmatch(label):
        return "a vendor's own build"
    # An index takes no plain linux wheel, though some makers rename theirs and leave the tag inside.
    if not label and re.search(r"(?m)^Tag: .*-linux_", read_text(os.path.join(record, "WHEEL")) or ""):
        return None if re.match(wheels_only, name) else "built from source"
    return None


def _conda_package(prefix: str, file_name: str) -> Distribution:
    path = os.path.join(prefix, "conda-meta", file_name)
    try:
        record = msgspec.json.decode(read_text(path) or "", type=_CondaRecord)
    except (msgspec.DecodeError, ValueError):
        name, version, build = (*file_name.removesuffix(".json").rsplit("-", 2), "", "")[:3]
        record = _CondaRecord(name, version, build)
    installed = Distribution(
        Package(record.name, record.version, "conda", prefix, record.build), record.depends, path
    )
    # conda rewrites the files that hold a prefix, so their recorded content says nothing.
    paths = record.paths_data.paths if record.paths_data else []
    content = {p.path: Recorded(p.size_in_bytes, p.sha256 or "") for p in paths if not p.prefix_placeholder}
    for file in record.files:
        recorded = content.get(file, Recorded(None, ""))
        if file.endswith("-info/INSTALLER"):
            installed.dist_infos[os.path.normpath(os.path.join(prefix, os.path.dirname(file)))] = (
                recorded.size
            )
        elif file.endswith(("-info/METADATA", "-info/PKG-INFO")):
            installed.dist_infos.setdefault(
                os.path.normpath(os.path.join(prefix, os.path.dirname(file))), None
            )
        elif _NOTABLE_PATH.search(file, max(0, len(file) - 32)):
            installed.files[os.path.normpath(os.path.join(prefix, file))] = recorded
    return installed
