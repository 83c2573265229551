"""For an add-on that ships one binary for each CUDA release: the one that it will pick."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.model.facts.frameworks import ChosenBinary
from cudadoctor.model.tables.frameworks import BinaryPerCuda, Load
from cudadoctor.model.values import major_of, release, satisfies


def with_chosen_binaries(frameworks: list[InstalledFramework], patient: Patient) -> list[InstalledFramework]:
    cuda_of = {installed.framework.name: installed.framework.cuda for installed in frameworks}
    chosen = []
    for installed in frameworks:
        choice, parents_cuda = installed.spec.variant, cuda_of.get(installed.spec.extends or "")
        if choice and parents_cuda:
            chosen.append(_with_choice(installed, choice, parents_cuda, patient))
        else:
            chosen.append(installed)
    return chosen


def _with_choice(
    installed: InstalledFramework, choice: BinaryPerCuda, wanted: str, patient: Patient
) -> InstalledFramework:
    names = " ".join(map(os.path.basename, installed.own_files(choice.file.format(digits="*"))))
    available = sorted(map(_dotted, re.findall(r"\d{3}", names)), key=release)
    forced = patient.variables.get(choice.variable)
    if forced is not None:
        digits = forced
    elif satisfies(installed.framework.version, choice.nearest):
        digits = _nearest(wanted, available).replace(".", "")
    else:
        digits = wanted.replace(".", "")

    file = choice.file.format(digits=digits)
    exists = _dotted(digits) in available
    framework = replace(
        installed.framework,
        backend="cuda",
        cuda=_dotted(digits) if exists else None,
        choice=ChosenBinary(file, exists, tuple(available), None if forced is None else choice.variable),
        build_evidence=file,
    )
    files = (file,) if exists else ()
    spec = replace(installed.spec, loads=(*installed.spec.loads, Load(files=files)), code=files)
    return replace(installed, framework=framework, spec=spec)


def _nearest(wanted: str, available: Sequence[str]) -> str:
    """The add-on's pick in the wanted major: the newest that is not newer, else the oldest."""
    same_major = [version for version in available if major_of(version) == major_of(wanted)]
    not_newer = [version for version in same_major if release(version) <= release(wanted)]
    if not_newer:
        return not_newer[-1]
    return same_major[0] if same_major else wanted


def _dotted(digits: str) -> str:
    return f"{digits[:-1]}.{digits[-1:]}"
