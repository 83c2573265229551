"""What rules/cuda/compiling.yaml says. The file explains the fields."""

from __future__ import annotations

from functools import cache

import msgspec

from cudadoctor.distributions.rule_files import BUILT_IN, read_built_in
from cudadoctor.model.values import Entry


class Tool(Entry, frozen=True):
    requirement: str
    in_scripts: str
    beside: str | None = None  # a requirement that an installed package must meet


class Library(Entry, frozen=True):
    file: str
    conda: str
    used: str


class Switches(Entry, frozen=True):
    variables: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    cmake: tuple[str, ...] = ()
    gigabytes_per_job: int = 0


class CompilingTable(Entry, frozen=True):
    frameworks: dict[str, str]
    cuda_signs: str
    tools: tuple[Tool, ...]
    toolkit: tuple[str, ...]
    libraries: tuple[Library, ...]
    wheel_folders: tuple[str, ...]
    oldest_gcc: int
    own_gcc: int
    own_compiler: tuple[str, ...]
    conda_platforms: dict[str, str]
    conda_library: str
    every_package: Switches
    packages: dict[str, Switches]

    def switches_of(self, package: str) -> Switches:
        common, own = self.every_package, self.packages.get(package, Switches())
        return Switches(
            common.variables | own.variables,
            common.cmake + own.cmake,
            own.gigabytes_per_job or common.gigabytes_per_job,
        )


@cache
def load_compiling_table() -> CompilingTable:
    return msgspec.convert(read_built_in(BUILT_IN / "cuda" / "compiling.yaml"), CompilingTable, strict=False)
