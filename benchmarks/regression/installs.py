"""The list of plain installs."""

import re
from dataclasses import dataclass
from pathlib import Path

import tomli


@dataclass(frozen=True)
class Install:
    package: str
    requirement: str
    judge: str
    held_out: bool
    driver: bool = False
    sdist: bool = False
    year: str = ""  # from PyPI
    cuda: str = ""  # from conda-forge

    @property
    def name(self):
        return f"{self.package}-{self.year or 'conda' + self.cuda}"

    @property
    def names(self):
        """Return what a finding may call the package."""
        return [self.package, project(self.requirement)]


def project(requirement):
    return re.match(r"[\w.-]+", requirement)[0]


def table(name):
    return tomli.loads(Path(__file__).with_name(f"{name}.toml").read_text())


def installs():
    by_rank = sorted(table("installs")["package"].items(), key=lambda item: item[1]["rank"])
    for place, (package, entry) in enumerate(by_rank, 1):
        common = {key: entry[key] for key in ("judge", "driver", "sdist") if key in entry}
        common["held_out"] = place % 3 == 0
        for year, requirement in entry.get("pip", {}).items():
            yield Install(package, requirement, year=year, **common)
        for cuda, requirement in entry.get("conda", {}).items():
            yield Install(package, requirement, cuda=cuda, **common)
