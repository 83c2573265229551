"""Plans for packages that the user asks for. A step's fault is then the request itself."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import Install, Remove, Search
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Manager, Package
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import FaultKey
from cudadoctor.model.plans import REQUESTED, Plan
from cudadoctor.model.repairs import Resolution
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import satisfies
from cudadoctor.repair.planner.goals import Draft
from cudadoctor.repair.planner.sources import index_of
from cudadoctor.repair.planner.steps import steps_of


def is_met(wanted: Dependency, facts: Facts) -> bool:
    """Whether it is installed within its bounds and with its extras, in a build that can use a GPU."""
    namesake = facts.framework(wanted.name)  # `cupy` is met by cupy-cuda12x
    package = facts.package(wanted.name) or (namesake.package if namesake else None)
    if package is None or wanted.address or not satisfies(package.version, wanted.specifier):
        return False
    own = [framework for framework in facts.frameworks if framework.package == package]
    if any(framework.backend == "cpu" or framework.other_build for framework in own):
        return False
    needs = (need for framework in own for need in map(Dependency, framework.package.requires))
    of_extras = [need for need in needs if need.only_with and need.applies(facts.environment, wanted.extras)]
    return not wanted.extras or bool(of_extras and all(facts.package(need.name) for need in of_extras))


def plan_of(
    installs: Iterable[Install | Remove], facts: Facts, faults: Sequence[FaultKey] = ((REQUESTED, ""),)
) -> Plan:
    draft = Draft()
    for install in installs:
        draft.add(install, faults)
    return Plan(tuple(steps_of(draft, facts)))


def of_one_file(requirements: Sequence[str], facts: Facts) -> Install:
    """The install of the first of these wheels that works. Each is a package's name with an address."""
    wanted = Dependency(requirements[0])
    search = among_wheels(Search(wanted.name, extras=wanted.extras), requirements)
    return Install(search, "pip", moves=_installed([wanted.name], facts))


def among_wheels(search: Search, requirements: Sequence[str]) -> Search:
    """The search, with only the wheels at these requirements' addresses as its candidates."""
    guesses = tuple(f" @ {Dependency(text).address}" for text in requirements)
    return replace(search, guesses=guesses, only_guesses=True)


def from_resolution(
    resolution: Resolution,
    asked: Sequence[Dependency],
    more: Sequence[Install],
    facts: Facts,
    tables: CudaTables,
) -> Plan:
    """The plan that starts with the releases that `resolve` chose, and searches on where one fails."""
    chosen = resolution.diagnosis.facts
    by_name = {wanted.name: wanted for wanted in asked}
    actions: list[Install | Remove] = [*more]
    for old, new in (map(Dependency, pair) for pair in resolution.replaced):
        by_name[new.name] = new
        if old.name != new.name:
            del by_name[old.name]
            actions += map(Remove, _installed([old.name], facts))
    bases = base_packages(chosen)
    moving = [name for name in bases if _version(name, facts) not in (None, _version(name, chosen))]
    # Another build of a framework pins other versions of CUDA's packages.
    loose = [p for p in facts.packages if tables.is_infrastructure(p.name) and p.manager == "pip"]
    for package in resolution.wanted:
        wanted, framework = by_name.get(package.name), facts.framework(package.name)
        is_client = framework and framework.role == "client"
        if wanted is None and (is_client or _version(package.name, facts) == package.version):
            continue
        if wanted is None and not (facts.package(package.name) or chosen.framework(package.name)):
            continue  # the installer finds it as a dependency
        parent = next((name for name in sorted(bases) if _requires(package, name, chosen)), None)
        search = _search(wanted or Dependency(package.name), "pip")
        if parent or package.name in bases or chosen.framework(package.name) or facts.environment.project:
            search = replace(search, guesses=(f"=={package.version}",))
        if parent and parent not in moving and facts.package(parent):
            search = replace(search, beside=parent, beside_version=_version(parent, facts))
        moves = (*_installed([package.name], facts), *(loose if package.name in moving else ()))
        # A search needs a move, and a package that only gains an extra makes none.
        stays = _version(package.name, facts) == package.version
        actions.append(Install(wanted.text if stays and wanted else search, "pip", moves=moves))
    actions += (of_one_file(wheels, facts) for wheels in resolution.from_makers)
    return plan_of(actions, facts)


def from_makers_index(
    resolution: Resolution, asked: Sequence[Dependency], facts: Facts, tables: CudaTables
) -> Iterator[Plan]:
    """The plan for a framework whose makers have a newer release that fits, with the add-ons that they make.

    There is none where another package might have a say in the framework's version, unless `resolve` has
    itself chosen the makers' builds.
    """
    if resolution.indexes:
        builds = ((resolution.diagnosis.facts.package(name), index) for name, index in resolution.indexes)
        installs = (
            Install(f"{build.name}=={build.version}", "pip", index, _installed([build.name], facts))
            for build, index in builds
            if build
        )
        yield plan_of(installs, facts)
        return
    by_name = {wanted.name: wanted for wanted in asked}
    for build in resolution.makers_builds:
        own, chosen = by_name.get(build.framework), resolution.diagnosis.facts.package(build.framework)
        specs = filter(None, map(tables.framework, by_name))
        addons = [spec.name for spec in specs if spec.pairs and spec.extends == build.framework]
        if own is None or resolution.from_makers or set(chosen.required_by if chosen else ()) - set(addons):
            continue
        version = next((pin for _, pin in own.bounds if own.specifier == f"=={pin}"), build.version)
        if satisfies(version, own.specifier):
            moves = _installed([own.name, *addons], facts)
            moves += tuple(p for p in facts.packages if moves and tables.is_infrastructure(p.name))
            first = replace(_search(own, "pip"), guesses=(f"=={version}",))
            searches = [first, *(_search(by_name[name], "pip") for name in addons)]
            yield plan_of((Install(search, "pip", build.index, moves) for search in searches), facts)


def from_labels(asked: Sequence[Dependency], facts: Facts, tables: CudaTables) -> Iterator[Plan]:
    """The plan for a build that is pinned with its label, as in torch==2.8.0+cu128, and for its add-ons."""
    pins = {wanted.name: pin for wanted in asked for sign, pin in wanted.bounds if sign in ("==", "===")}
    by_name = {wanted.name: wanted for wanted in asked}
    for name, pin in pins.items():
        index, spec = index_of(Package(name, pin, "pip", ""), tables), tables.framework(name)
        if not (index and spec) or spec.extends in pins:
            continue
        if spec.extends:
            search = _search(by_name[name], "pip")
            search = replace(search, beside=spec.extends, beside_version=_version(spec.extends, facts))
            installs = [Install(search, "pip", index, _installed([name], facts))]
        else:
            made = [each.name for each in tables.frameworks if each.extends == name and each.pairs]
            installed = (each for each in facts.frameworks if each.extends == name)
            own = [each.package.name for each in installed if each.role != "client" or each.package.off_index]
            addons = dict.fromkeys([*own, *(each for each in made if each in by_name)])
            moves = _installed([name, *addons], facts)
            moves += tuple(p for p in facts.packages if moves and tables.is_infrastructure(p.name))
            installs = [Install(by_name[name].text, "pip", index, moves)]
            for addon in addons:
                search = _search(by_name.get(addon, Dependency(addon)), "pip")
                installs.append(
                    Install(replace(search, beside=name, beside_version=pin), "pip", index, moves)
                )
        yield plan_of(installs, facts)
        return


def unmet_by_conda(specs: Iterable[str], facts: Facts) -> list[str]:
    """The specs that conda has to be asked for. The environment keeps its Python, and has its installer."""
    unmet = []
    for spec in specs:
        plain = Dependency(re.sub(r"(?<=\w)=([\d.]*\d)(\.?\*)?$", r"==\1.*", spec.rpartition("::")[2]))
        is_understood = plain.bounds or plain.text == plain.name
        if plain.name not in ("python", "pip") and not (is_understood and is_met(plain, facts)):
            unmet.append(spec)
    return unmet


def from_conda(asked: Sequence[Dependency], facts: Facts, tables: CudaTables) -> Plan | None:
    """The plan by conda, where conda has installed the framework: wheels are not compiled against that."""
    bases = filter(None, map(facts.package, base_packages(facts)))
    if not any(package.manager == "conda" for package in bases) or any(w.extras or w.address for w in asked):
        return None
    installs = []
    for wanted in asked:
        spec = tables.framework(wanted.name)
        name = spec.conda[-1] if spec and spec.conda and wanted.name not in spec.conda else wanted.name
        search = replace(_search(wanted, "conda"), package=name)
        installs.append(Install(search, "conda", moves=_installed([name], facts)))
    return plan_of(installs, facts)


def unsearched(asked: Sequence[Dependency], facts: Facts) -> Plan:
    """The plan where the index may not be asked: the requirements, and the add-ons that must follow them."""
    names = [wanted.name for wanted in asked]
    addons = [f.package.name for f in facts.frameworks if f.extends in names and f.role != "client"]
    texts = [*(wanted.text for wanted in asked), *(name for name in addons if name not in names)]
    installed = (facts.package(Dependency(text).name) for text in texts)
    return plan_of(
        (
            Install(text, p.manager if p else "pip", moves=(p,) if p else ())
            for text, p in zip(texts, installed, strict=True)
        ),
        facts,
    )


def _search(wanted: Dependency, manager: Manager) -> Search:
    return Search(wanted.name, manager, bounds=wanted.specifier, extras=wanted.extras)


def _requires(package: Package, name: str, facts: Facts) -> bool:
    other, framework = facts.package(name), facts.framework(package.name)
    return bool(other and package.name in other.required_by) or bool(framework and framework.extends == name)


def _version(name: str, facts: Facts) -> str | None:
    package = facts.package(name)
    return package.version if package else None


def _installed(names: Iterable[str], facts: Facts) -> tuple[Package, ...]:
    return tuple(filter(None, map(facts.package, names)))
