"""Find the wheels that a package's makers offer for an environment, as `rules/sources` describes them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.files import read_bytes
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.options import Options
from cudadoctor.model.tables.sources import Source
from cudadoctor.model.values import (
    Record,
    major_of,
    minor_series,
    parse_version,
    release,
    satisfies,
    with_extras,
)
from cudadoctor.repair import web
from cudadoctor.repair.planner.cuda_major import suits_machine
from cudadoctor.repair.wheel_tags import platform_tags, python_tag, supported_tags

_OFFERS = 3
_RELEASES_ASKED = 30
_LIBRARY_BYTES = 8 << 20


class Offers(Record, frozen=True):
    requirements: tuple[str, ...] = ()  # `name @ address`, the best first
    failures: tuple[str, ...] = ()  # a sentence for each source that could not be asked
    third_parties: tuple[str, ...] = ()  # lines to print. Their addresses are never asked


def has_source(package: str) -> bool:
    source = load_cuda_tables("linux").source_of(canonical(package))
    return bool(source and source.has_wheels)


def framework_for(package: str) -> str | None:
    """The framework that must be there before the package's build can be chosen."""
    source = load_cuda_tables("linux").source_of(canonical(package))
    return source.framework if source and not source.on_windows else None


def for_platform(wanted: Dependency, facts: Facts) -> Dependency:
    """The requirement, or on Windows that of its port, in the release that suits the framework."""
    source = load_cuda_tables(facts.environment.platform).source_of(wanted.name)
    if not (source and source.on_windows) or facts.environment.platform != "win32" or wanted.address:
        return wanted
    framework = facts.framework(source.framework)
    paired = source.on_windows.pairs.get(minor_series(framework.version if framework else None) or "")
    # A port has only post-releases of a version.
    own = re.sub(r"==(\d+\.\d+\.\d+)$", r"==\1.*", wanted.specifier)
    return Dependency(source.on_windows.package + (own or (f"=={paired}" if paired else "")))


def makers_wheels(
    wanted: Dependency,
    facts: Facts,
    options: Options,
    prefer: str | None = None,
    versions: Callable[[], Sequence[str]] | None = None,
) -> Offers:
    """`versions` gives the releases on the user's index. It is called only for unpinned release files."""
    source = load_cuda_tables(facts.environment.platform).source_of(wanted.name)
    framework = facts.framework(source.framework) if source else None
    if source is None or (source.framework and framework is None):
        return Offers()
    if (
        framework and framework.backend == "cuda" and len(release(framework.cuda)) < 2
    ):  # as a lock may leave it
        cuda = cuda_of_release(framework.name, framework.version, facts)
        if framework.cuda is None or major_of(cuda) == major_of(framework.cuda):
            framework = replace(framework, cuda=cuda)
    fields = _fields(wanted.name, framework, facts)
    builds = _builds(source, framework, facts)
    if source.file:
        releases = _releases(wanted, source, prefer, versions)
        found = _release_files(source, releases, framework, fields, options)
    else:
        pages = [page.format(build=build, **fields) for build in builds for page in source.pages]
        found = linked_wheels(wanted, pages, prefer, facts, options)

    name = with_extras(wanted.name, wanted.extras)
    requirements, failures = [], []
    try:
        for address in islice(found, _OFFERS):
            requirements.append(f"{name} @ {address}")
    except web.HostError as error:
        failures.append(f"The makers' builds of {wanted.name} could not be looked up: {error}.")
    others = [
        f"A third party, not its makers, builds {wanted.name}: {other.address.format(build=build, **fields)}"
        for other in source.third_parties
        for build in builds[:1]
        if build != "cpu" and other.platform in (None, facts.environment.platform)
    ]
    return Offers(tuple(requirements), tuple(failures), tuple(others))


def cuda_of_release(framework: str, version: str, facts: Facts) -> str | None:
    """By its label, or else by the wheels that the release on PyPI pins."""
    if label := re.search(r"\+cu(\d+)(\d)$", version):
        return f"{label[1]}.{label[2]}"
    tables = load_cuda_tables(facts.environment.platform)
    wheels = {
        tables.packages.metapackage,
        *(row.wheel for row in tables.components["cudart"].releases.values()),
    }
    pins = (pin for pin in map(Dependency, tables.pins_of(framework, version)) if pin.name in wheels)
    return next((minor_series(bound) for pin in pins for _, bound in pin.bounds), None)


def _fields(package: str, framework: Framework | None, facts: Facts) -> dict[str, str]:
    """What an address may name, apart from the release and its CUDA."""
    fields = {"package": package, "python": python_tag(facts), "platform": platform_tags(facts)[0]}
    if framework:
        fields["framework"] = ".".join(map(str, (*release(framework.version), 0, 0)[:3]))
        fields["series"] = minor_series(framework.version) or ""
        fields["abi"] = str(_has_new_abi(framework, facts)).upper()
    return fields


def _has_new_abi(framework: Framework, facts: Facts) -> bool:
    source = load_cuda_tables(facts.environment.platform).source_of(framework.name)
    if not (source and (abi := source.new_abi)):
        return True
    for folder in () if facts.lock else (framework.package.location, *facts.environment.site_packages):
        if content := read_bytes(os.path.join(folder, abi.file), 0, _LIBRARY_BYTES):
            return bool(re.search(abi.pattern.encode(), content))
    return any(
        satisfies(framework.version, versions) and satisfies(framework.cuda, cuda)
        for versions, cuda in abi.builds.items()
    )


def _builds(source: Source, framework: Framework | None, facts: Facts) -> list[str]:
    """The labels, such as cu124, of the builds that would fit, the best first."""
    listed = sorted(source.cuda, key=release, reverse=True)
    if framework and framework.backend == "cpu":
        return ["cpu"]
    if framework:
        own = release(framework.cuda)[:2]
        fitting = [cuda for cuda in listed if release(cuda)[:1] == own[:1]]
        if len(own) == 2:
            fitting = [framework.cuda or "", *(cuda for cuda in fitting if release(cuda) < own)]
    elif listed:
        tables = load_cuda_tables(facts.environment.platform)
        others = [other for other in facts.frameworks if not source.covers(other.package.name)]
        in_use = {major_of(other.cuda) for other in others if other.backend == "cuda"}
        fitting = [cuda for cuda in listed if suits_machine(major_of(cuda) or 0, facts, tables)]
        # The wheels link CUDA's libraries and bring none. PTX of a later CUDA than the driver's is refused.
        driver = release(facts.driver.cuda)
        fitting.sort(key=lambda cuda: (major_of(cuda) not in in_use, bool(driver) and release(cuda) > driver))
    else:
        return [""]
    return ["cu" + "".join(map(str, release(cuda)[:2])) for cuda in fitting]


def _releases(
    wanted: Dependency, source: Source, prefer: str | None, versions: Callable[[], Sequence[str]] | None
) -> list[str]:
    pins = [version for sign, version in wanted.bounds if sign in ("==", "===") and "*" not in version]
    known = [*source.versions, *(pins or (versions() if versions else ())), *filter(None, [prefer])]
    # Of two spellings the data's own counts, since an address holds 2.8.0 and not 2.8.
    public = dict.fromkeys(Version(version.public) for version in map(parse_version, known) if version)
    bounds = ",".join(sign + version.partition("+")[0] for sign, version in wanted.bounds)
    fitting = [version for version in public if satisfies(str(version), bounds)]
    return [str(version) for version in _best_first(fitting, wanted, prefer)[:_RELEASES_ASKED]]


def _best_first(versions: Sequence[Version], wanted: Dependency, prefer: str | None) -> list[Version]:
    preferred = parse_version(prefer and prefer.partition("+")[0])
    named = [parse_version(version) for _, version in wanted.bounds]
    if not any(version and version.is_prerelease for version in (preferred, *named)):
        versions = [version for version in versions if not version.is_prerelease]
    return sorted(versions, key=lambda version: (Version(version.public) == preferred, version), reverse=True)


def _release_files(
    source: Source,
    releases: Sequence[str],
    framework: Framework | None,
    fields: dict[str, str],
    options: Options,
) -> Iterator[str]:
    major = major_of(framework.cuda) if framework and framework.backend == "cuda" else None
    if not (major and source.file):
        return
    for version in releases:
        era = next((era for era in source.eras if satisfies(version, era.versions)), None)
        if cuda := era.cuda.get(major) if era else major:
            address = _quoted(source.file.format(version=version, cuda=cuda, **fields))
            if web.has_file(address, options):
                yield options.mirrored(address)


def linked_wheels(
    wanted: Dependency, pages: Sequence[str], prefer: str | None, facts: Facts, options: Options
) -> Iterator[str]:
    """One wheel of each fitting release, from the first page that has any."""
    supported = supported_tags(facts)
    for page in dict.fromkeys(pages):
        wheels: dict[Version, str] = {}
        for address in web.wheels_on(page, options):
            try:
                name, version, _, own = parse_wheel_filename(web.file_name(address))
            except ValueError:
                continue
            if name == wanted.name and own & supported and satisfies(str(version), wanted.specifier):
                wheels[version] = address
        if best := _best_first(list(wheels), wanted, prefer):
            yield from (_quoted(wheels[version]) for version in best)
            return


def _quoted(address: str) -> str:
    """Some hosts read a + in a file's name as a space."""
    return re.sub(r"[^/]+\.whl(?=$|[#?])", lambda name: name[0].replace("+", "%2B"), address, count=1)
