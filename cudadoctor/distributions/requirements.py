"""Requirement strings, such as `nvidia-nccl-cu12==2.21.5; platform_machine == "x86_64"`.

`packaging` parses them, and markers are judged for the examined environment, not for the doctor's own.
An environment holds thousands of them, so one is parsed only when more than its name is asked for.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Package, Requirement, canonical
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import minor_series, parse_version, release, satisfies

if TYPE_CHECKING:
    from packaging.requirements import Requirement as ParsedRequirement


_NAME = re.compile(r"\s*([\w.-]*)")
_EXTRA = re.compile(r"""\bextra *== *['"]([^'"]+)""")
# Only locks and projects need these, so they are compiled on use and not at every start.
_VALUE = r"""(?: "[^"]*" | '[^']*' | [\w.]+ )"""
_MARKER_TOKEN = (
    rf"(?x) [()] | and\b | or\b | {_VALUE} \s* (?: [<>=!~]+ | \b(?:not\s+)?in\b ) \s* {_VALUE} | \S+"
)
_MEMBERSHIP = r"""(?x) extra \s* (?: == | (?P<unequal>!=) ) \s* ['"] (?P<extra>[^'"]*) ['"]
    | ['"] (?P<member>[\w.-]*) ['"] \s* (?P<not>not\s+)? in \s+ (?P<set>extras|dependency_groups)"""
_SYSTEMS = {"linux": "Linux", "win32": "Windows", "darwin": "Darwin"}
# What platform.machine() gives, where that is not the name that the facts use.
_MACHINES = {("win32", "x86_64"): "AMD64", ("win32", "aarch64"): "ARM64", ("darwin", "aarch64"): "arm64"}


class Dependency:
    """One requirement. A conda spec or a malformed line, which `packaging` rejects, has only a name."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.name = canonical(written_name(text))

    @property
    def extras(self) -> tuple[str, ...]:
        """The extras that it asks of the required package."""
        parsed = _parse(self.text) if "[" in self.text else None
        return tuple(sorted(map(canonical, parsed.extras))) if parsed else ()

    @property
    def bounds(self) -> list[tuple[str, str]]:
        """Each operator and version, in the order in which they are written."""
        parsed = _parse(self.text)
        if parsed is None:
            return []
        compact = "".join(self.text.split())
        in_order = sorted(parsed.specifier, key=lambda bound: compact.find(str(bound)))
        return [(bound.operator, bound.version) for bound in in_order]

    @property
    def specifier(self) -> str:
        return ",".join(operator + version for operator, version in self.bounds)

    @property
    def address(self) -> str | None:
        """The file or repository that it names after an @."""
        parsed = _parse(self.text) if "@" in self.text else None
        return parsed.url if parsed else None

    @property
    def wheel_version(self) -> str | None:
        """The version in the name of the wheel that its address leads to."""
        file = unquote(urlsplit(self.address or "").path).rpartition("/")[2]
        return str(parse_version(file.split("-")[1]) or "") or None if file.count("-") > 3 else None

    @property
    def marker(self) -> str:
        return self.text.partition(";")[2].strip()

    @property
    def only_with(self) -> tuple[str, ...]:
        """The extras of the requiring package that ask for it. Empty where it is always needed."""
        return tuple(map(canonical, _EXTRA.findall(self.text)))

    def applies(self, environment: Environment, extras: Collection[str] = ()) -> bool:
        """Return whether the environment needs it, when the requiring package is taken with `extras`."""
        if ";" not in self.text:
            return True
        chosen = [extra for extra in self.only_with if extra in extras]
        if self.only_with and not chosen:
            return False
        parsed = _parse(self.text)
        if parsed is None:
            return False
        if parsed.marker is None:
            return True
        values = _marker_values(environment)
        try:
            return any(parsed.marker.evaluate(values | {"extra": extra}) for extra in chosen or [""])
        except (ValueError, KeyError):  # a comparison or a name that has no meaning
            return False


def marker_holds(marker: str, environment: Environment, extras: Collection[str] = ()) -> bool:
    return bool(selections_where(marker, environment, 1, dict.fromkeys(map(canonical, extras), 1), {}))


def selections_where(
    marker: str, environment: Environment, every: int, extras: Mapping[str, int], groups: Mapping[str, int]
) -> int:
    """Return the selections of a lock in which a marker holds, as a set of bits out of `every`.

    `packaging` judges each comparison with the environment. It would take an evaluation for each selection
    to judge the extras and groups too, and its older releases lack the sets that PEP 751 tests.
    """
    enclosing = []
    alternatives, current = 0, every
    for token in re.findall(_MARKER_TOKEN, marker):
        if token == "(":
            enclosing.append((alternatives, current))
            alternatives, current = 0, every
        elif token == ")" and enclosing:
            inside = alternatives | current
            alternatives, current = enclosing.pop()
            current &= inside
        elif token == "or":
            alternatives, current = alternatives | current, every
        elif test := re.fullmatch(_MEMBERSHIP, token):
            by_name = groups if test["set"] == "dependency_groups" else extras
            members = by_name.get(canonical(test["extra"] or test["member"] or ""), 0)
            current &= ~members if test["unequal"] or test["not"] else members
        elif token != "and" and not _holds(token, environment):
            current = 0
    return 0 if enclosing else alternatives | current


@lru_cache(maxsize=4096)
def _holds(marker: str, environment: Environment) -> bool:
    return Dependency(f"any; {marker}").applies(environment)


def written_name(text: str) -> str:
    """Return the name that a requirement or a conda spec starts with, as it is spelt there."""
    match = _NAME.match(text)
    return match[1] if match else ""


def conda_bounds(spec: str) -> str:
    """Return the versions of a conda spec, such as `numpy 1.26.* py*`, as a specifier; none for `a|b`."""
    versions = [*spec.split(), ""][1]
    if "|" in versions or versions in ("", "*"):
        return ""
    return f"=={versions}" if versions[0].isdigit() else versions


def standard_bounds(bounds: str) -> str:
    """Return Poetry's `^3.10`, `~3.10` or `3.10.*` as a specifier, which is empty for `a || b`."""
    if "|" in bounds or bounds == "*":
        return ""
    numbers = release(bounds.lstrip("^~"))
    if bounds.startswith("^") and numbers:
        kept = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1) + 1
    elif bounds.startswith("~") and numbers:
        kept = min(2, len(numbers))
    else:
        return f"=={bounds}" if numbers else bounds
    return f">={bounds[1:]},=={'.'.join(map(str, numbers[:kept]))}.*"


def declared_on(
    texts: Iterable[str], names: Collection[str | None], environment: Environment
) -> list[Dependency]:
    """Return what a package asks of these others on this platform, with any of its extras."""
    named = [dependency for dependency in map(Dependency, texts) if dependency.name in names]
    return [dependency for dependency in named if dependency.applies(environment, dependency.only_with)]


def with_extras_merged(texts: Iterable[str]) -> tuple[str, ...]:
    """Return `a[x,y]==1` for `a[x]==1` and `a[y]==1`. The requirements must have no markers."""
    extras: dict[tuple[str, str], set[str]] = defaultdict(set)
    for text in texts:
        dependency, name = Dependency(text), written_name(text)
        bounds = dependency.specifier if dependency.extras else text.removeprefix(name)
        extras[name, bounds].update(dependency.extras)
    merged = []
    for (name, bounds), names in extras.items():
        merged.append(f"{name}[{','.join(sorted(names))}]{bounds}" if names else name + bounds)
    return tuple(merged)


def load_parser() -> None:
    """Import and warm up `packaging`'s parser. Call it while waiting for a child."""
    _parse('name==1; os_name == "posix"')


@lru_cache(maxsize=4096)
def _parse(text: str) -> ParsedRequirement | None:
    # The import is slow, so `load_parser` does it at a better time than the start.
    from packaging import requirements

    try:
        return requirements.Requirement(text)
    except (requirements.InvalidRequirement, RecursionError):
        return None


def _marker_values(environment: Environment) -> dict[str, str]:
    platform = environment.platform
    return {
        "python_version": minor_series(environment.python_version) or "",
        "python_full_version": environment.python_version,
        "implementation_version": environment.python_version,
        "sys_platform": platform,
        "os_name": "nt" if platform == "win32" else "posix",
        "platform_system": _SYSTEMS.get(platform, platform),
        "platform_machine": _MACHINES.get((platform, environment.machine), environment.machine),
    }


def known_bounds(
    spec: FrameworkSpec, version: str, companions: Iterable[Package], named: Callable[[str], Package | None]
) -> Iterator[Requirement]:
    """Yield the bounds that a framework's file in rules/frameworks states, and its metadata does not."""
    for fault in spec.known_faults:
        other = named(fault.package)
        if (other or fault.source) and satisfies(version, fault.versions):
            met = bool(other and satisfies(other.version, fault.needs))
            yield Requirement(
                fault.package, fault.needs, other, met, fault.severity, fault.reason, fault.source
            )
    for companion in companions:
        for pattern, leader_name in spec.in_step.items():
            leader = named(leader_name) if re.fullmatch(pattern, companion.name) else None
            if leader and satisfies(leader.version, spec.in_step_versions):
                same = f"=={leader.version.partition('+')[0]}"
                reason = f"it must have the version of {leader.name}"
                met = release(companion.version) == release(leader.version)  # a post-release will do
                yield Requirement(companion.name, same, companion, met, "error", reason)
