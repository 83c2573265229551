"""What the reports of `info`, `why` and `diff` share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import msgspec

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.report.json_output import SCHEMA
from cudadoctor.report.terminal import Line

# Of the records that are free to change, only these fields are public.
_KEYS: dict[type, tuple[str, ...]] = {
    Gpu: ("index", "name", "capability", "gfx", "memory_mib", "pci_id"),
    Toolkit: ("root", "origin", "version", "nvcc"),
    LocatedFile: ("path", "version", "cuda_major", "owner", "via", "variable"),
    Package: ("name", "version", "manager", "location"),
}


def answer_document(answer: msgspec.Struct, **head: object) -> dict[str, object]:
    return {"schema": SCHEMA, **head, **_fields(answer)}


def _fields(record: msgspec.Struct) -> dict[str, object]:
    """Every key is there, whether or not it has its default."""
    return {key: _plain(getattr(record, key)) for key in _KEYS.get(type(record), record.__struct_fields__)}


def _plain(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        return _fields(value)
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def origin(copy: LocatedFile) -> str:
    """Who put the file there."""
    if copy.owner:
        return f"{copy.owner.manager} package {copy.owner.label}"
    version = f"version {copy.version}, " if copy.version else ""
    in_toolkit = copy.root not in (None, "/usr", "/usr/local")
    return version + (
        f"part of the toolkit in {copy.root}" if in_toolkit else "from no package of this environment"
    )


def shortened(lines: Iterable[Line], facts: Facts) -> Iterator[Line]:
    """The heading names the environment, so paths in it start at site-packages."""
    site = next(iter(facts.environment.site_packages), "\0")
    short = os.path.basename(site)
    for line in lines:
        yield [
            s.replace(site, short) if isinstance(s, str) else (s[0].replace(site, short), s[1]) for s in line
        ]
