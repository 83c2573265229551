"""What a file of `rules/sources` says about where builds can be had.

An address may hold {package}, {framework} (2.5.1), {series} (2.5), {abi} (TRUE or FALSE), {python} (cp312)
and {platform} (linux_x86_64). A page may also hold {build} (cu124 or cpu), and a release file {version} and
{cuda} (12). A file's `builds` are further rows for its framework, each with an `index`.
"""

import re

from cudadoctor.model.values import Entry, VersionText


class Era(Entry, frozen=True):
    """Releases whose files do not name the CUDA major alone, and what they write for each major."""

    versions: str
    cuda: dict[int, str]


class ThirdParty(Entry, frozen=True):
    address: str
    platform: str | None = None


class Port(Entry, frozen=True):
    """The package that stands in for another, on the user's index."""

    package: str
    pairs: dict[str, str]  # its releases for each series of the framework
    reason: str  # why those matter
    gpus: str  # bounds on the compute capabilities for which they hold
    users: str  # matches the packages that need it, and do not say so


class NewAbi(Entry, frozen=True):
    """How to tell a framework that was built with the C++11 ABI."""

    file: str
    pattern: str
    builds: dict[str, str]  # where there are no files: bounds on its version, and on its CUDA


class Source(Entry, frozen=True):
    name: str
    source: str  # what was read to write it
    packages: str  # a pattern
    addons: str = ""  # a pattern for the add-ons that the indexes of its builds also have
    framework: str | None = None  # that they are built against
    index: str | None = None  # for an installer, where the user's own has only a stub
    pages: tuple[str, ...] = ()  # of links to wheels. The first that has a fitting one counts
    file: str | None = None  # a release file's address
    versions: tuple[VersionText, ...] = ()  # the releases to ask for that file, beside those of an index
    eras: tuple[Era, ...] = ()
    cuda: tuple[VersionText, ...] = ()  # the CUDA releases that it has pages for, where not the framework's
    label: str | None = None  # matches the local label in its wheels' file names
    folder: str | None = None  # or, where they have none, a part of their addresses
    on_windows: Port | None = None
    third_parties: tuple[ThirdParty, ...] = ()  # only ever printed, since they are strangers' code
    new_abi: NewAbi | None = None

    def covers(self, package: str) -> bool:
        return bool(re.fullmatch(self.packages, package))

    def has_label(self, version: str) -> bool:
        return bool(self.label and re.fullmatch(self.label, version.partition("+")[2], re.IGNORECASE))

    def offers(self, address: str) -> bool:
        """Whether the address is that of one of its wheels, or of a copy that has kept the name."""
        name = address.rpartition("/")[2].split("-")
        if self.label:
            return len(name) > 1 and self.has_label(name[1])
        return bool(self.folder and re.search(self.folder, address))

    @property
    def has_wheels(self) -> bool:
        """Whether single wheels can be asked for. An index that an installer searches does not count."""
        return bool(self.pages or self.file)
