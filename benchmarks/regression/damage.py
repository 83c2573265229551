"""The four kinds of damage that an environment could take, and the names that a finding must give."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.regression.installs import project, table
from benchmarks.regression.store import pip_install

CHOICES = table("damages")
GPU_OWNER = re.compile(r"^(nvidia|cuda|libcu(?!rl)|libnv|nccl|torch|triton|jax|cupy)|cuda|-cu1\d$")


@dataclass(frozen=True)
class Damage:
    label: str
    names: list[str]
    change: Callable[[Path], None] | None = None  # applied to a copy made of hard links
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    versions: dict[str, str]
    owners: dict[str, str]  # of libraries, by path
    loaded: list[Path]  # by the judge, from this environment


def contents(prefix, loaded):
    versions, owners = {}, {}
    for record in sorted(prefix.glob("lib/python3.11/site-packages/*.dist-info/RECORD")):
        name, _, version = record.parent.stem.partition("-")
        name = name.lower().replace("_", "-")
        versions[name] = version
        files = (line.split(",")[0] for line in record.read_text().splitlines() if ".so" in line)
        owners |= {f"{record.parents[1]}/{file}": name for file in files}
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(path.read_text())
        versions[record["name"]] = record["version"]
        owners |= {f"{prefix}/{file}": record["name"] for file in record["files"] if ".so" in file}
    return Contents(versions, owners, [Path(path) for path in loaded if path in owners])


def _soname(path):
    return re.sub(r"(\.so\.\d+)\..*", r"\1", path.name)


def delete(store, install, held):
    for path in held.loaded:
        owner = held.owners[str(path)]
        if install.package in owner or GPU_OWNER.search(owner):
            inner = path.relative_to(store.environment(install))
            yield Damage(path.name, [path.name, _soname(path), owner], partial(_unlink, inner))


def _unlink(inner, copy):
    (copy / inner).unlink()


def older(store, install, held):
    for soname in sorted({_soname(path) for path in held.loaded} & set(CHOICES["older"])):
        for release in CHOICES["older"][soname]:
            name = release.replace("==", "-")
            library = next(store.unpacked(name, "--no-deps", release).rglob(soname))
            for variable, value in (("LD_LIBRARY_PATH", library.parent), ("LD_PRELOAD", library)):
                names = [variable, str(library.parent)]
                yield Damage(f"{name}-{variable}", names, variables={variable: str(value)})


def rival(store, install, held):
    for name in sorted(set(held.versions) & set(CHOICES["rival"])):
        for release in CHOICES["rival"][name]:
            if project(release) not in held.versions:
                yield _on_top(release, "--no-deps")


def move(store, install, held):
    for name in sorted(set(held.versions) & set(CHOICES["move"]) - {install.package}):
        for release in CHOICES["move"][name]:
            if release != f"{name}=={held.versions[name]}":
                yield _on_top(release)


def _on_top(release, *options):
    def change(copy):
        pip_install("-p", copy / "bin/python", *options, release)

    return Damage(release.replace("==", "-"), [project(release)], change)


KINDS = {"delete": delete, "older": older, "rival": rival, "move": move}
