"""What a file of `rules/sources` says about where builds can be had. docs/sources.md explains each field."""

import re

from cudadoctor.model.values import Entry, VersionText


class Era(Entry, frozen=True):
    """Releases whose files do not name the CUDA major alone, and what they write for each major."""

    versions: str
    cuda: dict[int, str]


class ThirdParty(Entry, frozen=True):
    address: str
    platforms: tuple[str, ...] = ()


class NewAbi(Entry, frozen=True):
    """How to tell a framework that was built with the C++11 ABI."""

    file: str
    pattern: str
    builds: dict[str, str]  # where there are no files: bounds on its version, and on its CUDA


class Source(Entry, frozen=True):
    name: str
    source: str
    packages: str  # a pattern
    framework: str | None = None
    pages: tuple[str, ...] = ()  # of links to wheels. The first that has a fitting one counts
    file: str | None = None  # a release file's address
    versions: tuple[VersionText, ...] = ()  # the releases to ask for that file, beside those of an index
    eras: tuple[Era, ...] = ()
    cuda: tuple[VersionText, ...] = ()  # the CUDA releases that it has pages for, where not the framework's
    label: str | None = None  # matches the local label in its wheels' file names
    third_parties: tuple[ThirdParty, ...] = ()
    new_abi: NewAbi | None = None

    def covers(self, package: str) -> bool:
        return bool(re.fullmatch(self.packages, package))

    @property
    def has_wheels(self) -> bool:
        """Whether single wheels can be asked for. An index that an installer searches does not count."""
        return bool(self.pages or self.file)
