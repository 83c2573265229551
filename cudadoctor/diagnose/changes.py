"""What changed: where two packages disagree and one came in later, tell that, and the ways back and on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.diagnose.evaluation import Failure
from cudadoctor.distributions.requirements import declared_on
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import Arrival, InstallRun, Overlap, Package, Requirement
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Finding
from cudadoctor.model.shells import command_for
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import first_and_rest, minor_series, release, satisfies

_FAMILIES = ("package-mismatch", "library-mismatch", "package-conflict")
_UNITS = ((365 * 86400, "year"), (30 * 86400, "month"), (86400, "day"), (3600, "hour"), (60, "minute"))
_MOST_NAMED = 3


class _Mismatch(NamedTuple):
    user: Package | None
    used: Package | None
    bounds: str | None = None  # the versions of `used` that the finding asks for


def with_changes(finding: Finding, failures: Sequence[Failure], facts: Facts, tables: CudaTables) -> Finding:
    """The finding, with evidence of the install that it began with, if the records show one."""
    if finding.caused_by or finding.severity == "info" or finding.family not in _FAMILIES:
        return finding
    for failure in failures:
        is_its_own = (failure.rule.id, failure.instance.subject) == finding.key
        if is_its_own and (lines := tuple(_lines(_mismatch_in(failure), finding, facts, tables))):
            return replace(finding, evidence=(*finding.evidence, *lines))
    return finding


def _mismatch_in(failure: Failure) -> _Mismatch:
    scope = failure.instance.scope
    framework, parent = scope.get("framework"), scope.get("parent")
    own = framework.package if isinstance(framework, Framework) else None
    if blame := failure.test and failure.test.blame:
        newest = minor_series(max(blame.built_for, key=release, default=None))
        return _Mismatch(
            blame.package, blame.base or blame.other, blame.bounds or (newest and f"=={newest}.*")
        )
    if isinstance(overlap := scope.get("overlap"), Overlap):
        return _Mismatch(overlap.wanted, overlap.intruder)
    if isinstance(requirement := scope.get("requirement"), Requirement):
        return _Mismatch(own, requirement.installed, requirement.specifier)
    if isinstance(need := scope.get("need"), NeededFile):
        return _Mismatch(own, need.found.owner if need.found else None)
    if isinstance(unbound := scope.get("unbound"), UndefinedSymbols) and unbound.supplier != "framework":
        return _Mismatch(unbound.requester.owner, unbound.provider.owner if unbound.provider else None)
    return _Mismatch(own, parent.package if isinstance(parent, Framework) else None)


def _lines(mismatch: _Mismatch, finding: Finding, facts: Facts, tables: CudaTables) -> Iterator[str]:
    user, used = mismatch.user, mismatch.used
    places = {
        (arrival.name, arrival.version): (place, arrival)
        for place, run in enumerate(facts.install_runs)
        for arrival in run.arrivals
    }
    if not (user and used and {(user.name, user.version), (used.name, used.version)} <= places.keys()):
        return
    older, newer = sorted((user, used), key=lambda package: places[package.name, package.version][0])
    place, arrival = places[newer.name, newer.version]
    if place == places[older.name, older.version][0]:
        return

    run = facts.install_runs[place]
    came = f"replaced {arrival.replaced}" if arrival.replaced not in (None, newer.version) else "came in"
    bringers = _bringers(newer, arrival, run, facts)
    along = f" with {first_and_rest(bringers[:_MOST_NAMED], len(bringers))}," if bringers else ""
    yield f"what changed: {newer.label} {came}{along} {_ago(run.age)}; {older.label} was installed before it"

    if finding.family == "package-conflict":
        return  # one of the two has to go, whatever its version
    if newer is user:
        yield f"to go back: {_keep(older.name, '==' + older.version)}"
        return
    wanted = (mismatch.bounds, *_earlier_bounds(user, used, arrival, facts, tables))
    if bounds := next((each for each in wanted if each and not satisfies(used.version, each)), None):
        yield f"to go back: {_keep(used.name, bounds)}"
        # A plain `fix` never moves a framework for its add-on, but takes any other dependency back.
        stays = used.name in base_packages(facts) and all(goal.package != used.name for goal in finding.goals)
        yield f"to go forward: {'cudadoctor fix' if stays else _keep(used.name, '==' + used.version)}"


def _earlier_bounds(
    user: Package, used: Package, arrival: Arrival, facts: Facts, tables: CudaTables
) -> Iterator[str]:
    """What the one package declares of the other, was built for, or had beside it."""
    yield from (each.specifier for each in declared_on(user.requires, [used.name], facts.environment))
    spec = tables.framework(user.name)
    parent = facts.framework(spec.extends) if spec else None
    if spec and parent and parent.package.name == used.name:
        paired = [series for series, own in spec.pairs.items() if satisfies(user.version, f"=={own}")]
        if paired and minor_series(used.version) not in paired:
            yield f"=={paired[-1]}.*"
    if arrival.replaced:
        yield f"=={arrival.replaced}"


def _bringers(package: Package, arrival: Arrival, run: InstallRun, facts: Facts) -> list[str]:
    """The packages that the run was for, and that require this one, directly or through others."""
    if arrival.requested:
        return []
    mates = {mate.name: mate for mate in run.arrivals}
    chain, tops = [package], []
    for link in chain:
        above = list(filter(None, (facts.package(name) for name in link.required_by if name in mates)))
        chain += [other for other in above if other not in chain]
        if link is not package and (mates[link.name].requested or not above):
            tops.append(link)
    return [top.label for top in tops]


def _keep(name: str, bounds: str) -> str:
    # A finding is for any shell, and every shell reads cmd's quotes around a requirement.
    return command_for("cmd", ["cudadoctor", "fix", "--keep", name + bounds])


def _ago(seconds: int) -> str:
    for length, unit in _UNITS:
        if count := seconds // length:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"
