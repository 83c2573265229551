"""For an add-on that ships one binary for each CUDA release: the one that it will pick."""

from __future__ import annotations

import dataclasses
import os
import re

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.model.facts.frameworks import ChosenBinary
from cudadoctor.model.tables.frameworks import BinaryPerCuda, Load
from cudadoctor.model.values import release, satisfies


def with_variants(
    candidates: list[InstalledFramework], context: DiscoveryContext
) -> list[InstalledFramework]:
    cuda = {candidate.framework.name: candidate.framework.cuda for candidate in candidates}
    return [
        _chosen(candidate, candidate.profile.variant, wanted, context)
        if candidate.profile.variant and (wanted := cuda.get(candidate.profile.extends or ""))
        else candidate
        for candidate in candidates
    ]


def _chosen(
    candidate: InstalledFramework, variant: BinaryPerCuda, wanted: str, context: DiscoveryContext
) -> InstalledFramework:
    names = " ".join(map(os.path.basename, candidate.own_files(variant.file.format(digits="*"))))
    available = sorted(map(_dotted, re.findall(r"\d{3}", names)), key=release)
    forced = context.patient.variables.get(variant.variable)
    if forced is None and satisfies(candidate.framework.version, variant.nearest):
        same_major = [version for version in available if release(version)[0] == release(wanted)[0]]
        lower = [version for version in same_major if release(version) <= release(wanted)]
        wanted = next(iter(lower[-1:] or same_major), wanted)
    digits = wanted.replace(".", "") if forced is None else forced
    file = variant.file.format(digits=digits)
    exists = _dotted(digits) in available
    choice = ChosenBinary(file, exists, tuple(available), None if forced is None else variant.variable)
    framework = replace(
        candidate.framework, backend="cuda", cuda=_dotted(digits) if exists else None, choice=choice
    )
    files = (file,) if exists else ()
    profile = replace(candidate.profile, loads=(*candidate.profile.loads, Load(files=files)), code=files)
    return dataclasses.replace(candidate, framework=replace(framework, build_evidence=file), profile=profile)


def _dotted(digits: str) -> str:
    return f"{digits[:-1]}.{digits[-1:]}"
