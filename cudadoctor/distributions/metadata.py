"""The one reader of what is installed: pip's dist-info folders and conda's conda-meta files.

`read_distributions` gives both kinds. Most conda packages for Python carry a dist-info folder of their own.
It is then the conda package's `twin`, and counts as a pip package only once pip has written over it.
Discovery and repairs both ask here, so they agree on who owns a package.

Nothing here raises on a damaged record: a killed installer leaves those, and `undo` must still work.
"""

from __future__ import annotations

import contextlib
import csv
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import msgspec
from packaging.version import InvalidVersion, Version

from cudadoctor.distributions.installers import installers_of
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.files import names_in, read_text, size_of
from cudadoctor.model.facts.packages import (
    EDITABLE,
    FROM_A_FILE,
    FROM_AN_INDEXES_SOURCE,
    VENDORS_BUILD,
    Manager,
    Package,
    canonical,
)

# The files that CUDA faults come down to. Indexing every file of every package would take seconds.
_NOTABLE_ENDS = (r"\.(?:so[.\d]*|bc|dll|pyd|pth)", r"/(?:(?:ptxas[\w-]*|nvcc)(?:\.exe)?|cuda_runtime\.h)")
_NOTABLE_PATH = re.compile(f"(?:{'|'.join(_NOTABLE_ENDS)})$")
# Apart, since a pattern with one first character is several times quicker to search for.
_NOTABLE_ROWS = [re.compile(end + r'"?,[^,\n]*,\d*\r?$', re.MULTILINE) for end in _NOTABLE_ENDS]
_HEADER = re.compile(r"^(Name|Version|Requires-Dist): *(.*?)\r?$", re.MULTILINE)
_TOP_MODULE = r'(\w+)(?:/__init__\.py|\.py|\.(?:cp|abi3)[\w-]*\.(?:so|pyd))[,"]'
_LONGEST_ROW = 8192
_DIST_INFO_FILES = ("-info/INSTALLER", "-info/METADATA", "-info/PKG-INFO")
# Local labels of builds that an index serves. Any other marks a vendor's or the user's own build.
_PUBLIC_LABEL = re.compile(r"cpu|cu\d+|rocm[\d.]+|xpu")


class Recorded(NamedTuple):
    size: int | None
    digest: str  # pip's sha256=… or conda's hexadecimal; empty where there is none


_UNRECORDED = Recorded(None, "")


@dataclass(eq=False)
class Distribution:
    package: Package
    requires: tuple[str, ...]
    record: str  # the dist-info folder or conda-meta file
    files: dict[str, Recorded] = field(default_factory=dict)  # the notable ones, by absolute path
    dist_infos: dict[str, int | None] = field(default_factory=dict)  # conda: each one's INSTALLER's size
    twin: Distribution | None = None  # conda: the dist-info inside it, which has the Python requirements
    inside_conda_package: bool = False  # pip: it is such a twin

    @property
    def name(self) -> str:
        return self.package.name

    @property
    def manager(self) -> Manager:
        return self.package.manager

    @property
    def exact_version(self) -> str:
        """The version as installers report it: normalised for pip, and with the build string for conda."""
        if self.manager == "conda":
            return f"{self.package.version} {self.package.build}"
        return normal_version(self.package.version)

    @property
    def file_list(self) -> str:
        """The path of the list of its files."""
        return os.path.join(self.record, "RECORD") if self.manager == "pip" else self.record

    @cached_property
    def dependencies(self) -> tuple[Dependency, ...]:
        return tuple(map(Dependency, self.requires))

    @cached_property
    def installer(self) -> str:
        """The content of a dist-info's INSTALLER file."""
        return read_text(os.path.join(self.record, "INSTALLER")) or ""

    @property
    def came_from_conda(self) -> bool:
        """Whether conda installed it. In a slimmed image with no conda record, only the dist-info tells."""
        return self.manager == "conda" or self.inside_conda_package or self.installer.strip() == "conda"

    def all_files(self) -> dict[str, Recorded]:
        """Return its files by absolute path, or none where the list is gone or cannot be read."""
        if self.manager == "pip":
            return _record_rows(self.package.location, (read_text(self.file_list) or "").split("\n"))
        record = _read_conda_record(self.record)
        if record is None:
            return {}
        return _conda_files(self.package.location, record, record.files) | {self.record: _UNRECORDED}

    @cached_property
    def top_modules(self) -> frozenset[str]:
        """The regular packages and modules that it puts straight into site-packages."""
        start = "\n" if self.manager == "pip" else "site-packages/"
        return frozenset(re.findall(start + _TOP_MODULE, f"\n{read_text(self.file_list) or ''}"))

    def lists(self, path_start: str) -> bool:
        """Return whether a recorded path starts so, which is far quicker than to read them all."""
        relative = path_start.removeprefix(os.path.join(self.package.location, ""))
        if relative == path_start:
            return False
        before = "\n" if self.manager == "pip" else '"'
        return before + relative.replace(os.sep, "/") in f"\n{read_text(self.file_list) or ''}"

    def share_on_disk(self) -> float:
        intact = sum(size_of(path) == recorded.size for path, recorded in self.files.items())
        return intact / max(1, len(self.files))


class _CondaPath(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    sha256: str | None = None
    sha256_in_prefix: str | None = None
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


def read_distributions(prefix: str, folders: Iterable[str]) -> list[Distribution]:
    """Return the pip packages in these folders, in order, then the conda packages of the prefix."""
    meta = os.path.join(prefix, "conda-meta")
    conda = [_conda_distribution(prefix, name) for name in names_in(meta) if name.endswith(".json")]
    holders: dict[str, Distribution] = {}
    for distribution in conda:
        holders |= dict.fromkeys(distribution.dist_infos, distribution)

    pip = []
    for folder in folders:
        pip += pip_distributions(folder)
    for distribution in pip:
        holder = holders.get(distribution.record)
        if holder and not _was_overwritten(distribution, holder):
            holder.twin = distribution
            distribution.inside_conda_package = True
    return [*pip, *conda]


def pip_distributions(folder: str) -> list[Distribution]:
    # Installers put a package aside under ~name or .name while they replace it, and a kill leaves that.
    names = [name for name in names_in(folder) if not name.startswith(("~", "."))]
    return [pip_distribution(folder, name) for name in names if name.endswith((".dist-info", ".egg-info"))]


def pip_distribution(folder: str, folder_name: str) -> Distribution:
    record = os.path.join(folder, folder_name)
    metadata = read_text(os.path.join(record, "METADATA")) or read_text(os.path.join(record, "PKG-INFO"))
    head = re.split(r"\n\r?\n", metadata or "", maxsplit=1)[0]
    headers = _HEADER.findall(head)
    fields = dict(reversed(headers))
    requires = tuple(value for key, value in headers if key == "Requires-Dist")

    name, _, rest = folder_name.rpartition(".")[0].partition("-")
    version = fields.get("Version") or rest.partition("-")[0]
    package = Package(canonical(fields.get("Name") or name), version, "pip", folder)

    text = read_text(os.path.join(record, "RECORD")) or ""
    spans = sorted(match.span() for pattern in _NOTABLE_ROWS for match in pattern.finditer(text))
    rows = [text[text.rfind("\n", 0, start) + 1 : end] for start, end in spans]
    return Distribution(package, requires, record, _record_rows(folder, rows))


def normal_version(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        return text


def _was_overwritten(dist_info: Distribution, holder: Distribution) -> bool:
    """Return whether pip wrote over conda's dist-info. conda's own INSTALLER file often names pip too."""
    is_as_recorded = len(dist_info.installer) == holder.dist_infos[dist_info.record]
    names = [spec.name for spec in installers_of("pip")]
    return dist_info.installer.strip() in names and not is_as_recorded


def _record_rows(folder: str, lines: Iterable[str]) -> dict[str, Recorded]:
    readable = (line for line in lines if len(line) < _LONGEST_ROW and not re.search("\0|\r.", line))
    files = {}
    with contextlib.suppress(csv.Error):
        for row in csv.reader(readable):
            if len(row) == 3:
                name, digest, size = row[0], row[1], row[2].strip()
                number = int(size) if size.isdecimal() and len(size) < 20 else None
                files[os.path.normpath(os.path.join(folder, name))] = Recorded(number, digest)
    return files


def _read_conda_record(path: str) -> _CondaRecord | None:
    try:
        return msgspec.json.decode(read_text(path) or "", type=_CondaRecord)
    except (msgspec.DecodeError, ValueError):
        return None


def _conda_distribution(prefix: str, record_name: str) -> Distribution:
    path = os.path.join(prefix, "conda-meta", record_name)
    record = _read_conda_record(path)
    if record is None:
        name, version, build = (*record_name.removesuffix(".json").rsplit("-", 2), "", "")[:3]
        record = _CondaRecord(name, version, build)
    package = Package(record.name, record.version, "conda", prefix, record.build)

    notable = [file for file in record.files if _NOTABLE_PATH.search(file, max(0, len(file) - 32))]
    marks = [file for file in record.files if file.endswith(_DIST_INFO_FILES)]
    dist_infos: dict[str, int | None] = {}
    for file, recorded in _conda_files(prefix, record, marks).items():
        folder, name = os.path.split(file)
        if name == "INSTALLER":
            dist_infos[folder] = recorded.size
        else:
            dist_infos.setdefault(folder, None)
    return Distribution(package, record.depends, path, _conda_files(prefix, record, notable), dist_infos)


def _conda_files(prefix: str, record: _CondaRecord, names: Iterable[str]) -> dict[str, Recorded]:
    files = dict.fromkeys(names, _UNRECORDED)
    entries = record.paths_data.paths if record.paths_data and files else []
    for entry in entries:
        if entry.path not in files:
            continue
        # conda rewrites the files that hold a prefix, and records only the digest of the result.
        if entry.prefix_placeholder:
            files[entry.path] = Recorded(None, entry.sha256_in_prefix or "")
        else:
            files[entry.path] = Recorded(entry.size_in_bytes, entry.sha256 or entry.sha256_in_prefix or "")
    return {os.path.normpath(os.path.join(prefix, name)): recorded for name, recorded in files.items()}


def why_irreplaceable(distribution: Distribution, wheels_only: str) -> str | None:
    """Return why no index could give the package again, or None if one could.

    `wheels_only` matches the packages whose makers publish no source to build from.
    """
    record = distribution.record
    if distribution.came_from_conda:
        return "conda's own build"
    if record.endswith(".egg-info"):
        return "installed by its setup.py"

    origin = read_text(os.path.join(record, "direct_url.json"))
    if origin:
        if re.search(r'"editable": *true', origin):
            return EDITABLE
        return FROM_A_FILE if '"archive_info"' in origin else "built from a folder or a repository"

    label = distribution.package.version.partition("+")[2]
    if label:
        return None if _PUBLIC_LABEL.fullmatch(label) else VENDORS_BUILD

    # An index takes no plain linux wheel, though some makers rename theirs and leave the tag inside.
    has_plain_tag = re.search(r"(?m)^Tag: .*-linux_", read_text(os.path.join(record, "WHEEL")) or "")
    if has_plain_tag and not re.fullmatch(wheels_only, distribution.name):
        return FROM_AN_INDEXES_SOURCE
    return None
