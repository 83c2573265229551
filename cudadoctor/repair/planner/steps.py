"""Judge which actions `fix` may take, and then merge them into as few runs of an installer as can be."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from cudadoctor.distributions.installers import command_for, installer_for, source_build_command
from cudadoctor.distributions.requirements import with_extras_merged, written_name
from cudadoctor.model.actions import (
    Action,
    Install,
    MakeLinks,
    Manual,
    PackageChange,
    Reinstall,
    Remove,
    Search,
    SetVariable,
    Words,
)
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Installer, VariableChange
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Package
from cudadoctor.model.paths import folder_of
from cudadoctor.model.plans import Hindrance, Step
from cudadoctor.model.values import major_of
from cudadoctor.repair.planner.goals import Draft

T = TypeVar("T")
_ON_PACKAGES = (Remove, Install, Reinstall)


def steps_of(draft: Draft, facts: Facts, otherwise: Hindrance | None = None) -> list[Step]:
    """The steps in their order. `otherwise` hinders every action that nothing else does."""
    removed = {action.package for action in draft.repairs if isinstance(action, Remove)}
    hindrances = _hindrances(draft, facts)
    groups: dict[tuple[Hashable, Hindrance | None], list[Action]] = defaultdict(list)
    for action in sorted(draft.repairs, key=_place):
        # A lock has nothing installed that could be put back.
        if not (isinstance(action, Reinstall) and (action.package in removed or facts.lock)):
            is_mergeable = isinstance(action, (*_ON_PACKAGES, MakeLinks))
            groups[_place(action) if is_mergeable else action, hindrances.get(action)].append(action)
    steps = []
    for (_, hindrance), actions in groups.items():
        action = _merged(actions, facts)
        step = Step(
            action,
            _unique(draft.repairs[part] for part in actions),
            _command(action, hindrance, facts),
            None if isinstance(action, Manual) else hindrance or otherwise,
            _unique(draft.settles.get(part, ()) for part in actions),
        )
        steps.append(step)
    return steps


def command_of(change: PackageChange, facts: Facts) -> Words | None:
    """What a user would type to make the change."""
    pin = facts.package(CONDA_CUDA_PIN, "conda")
    installed = {package.name: package.version for package in map(facts.package, change.moves) if package}
    return command_for(change, facts.environment, pin.version if pin else None, installed)


def _place(action: Action) -> tuple[int, str, str]:
    """Where it stands in a plan. Removals delete files that another package shares, so they come first."""
    match action:
        case Remove(package):
            return 0, package.manager, ""
        case Install():
            return 1, action.manager, action.index or ""
        case Reinstall(package, index):
            return 2, package.manager, index or ""
        case MakeLinks(links):
            return 3, folder_of(links[0].path), ""
    return 5 if isinstance(action, Manual) else 4, "", ""


def _hindrances(draft: Draft, facts: Facts) -> dict[Action, Hindrance]:
    """What hinders each action. That spreads, since half of a repair is worse than none."""
    hindrances = {action: own for action in draft.repairs if (own := _own_hindrance(action, facts))}
    spreading: list[Action] = [action for action in hindrances if isinstance(action, _ON_PACKAGES)]
    for hindered in spreading:
        # A variable is spared, unless it would lead to links that are not made.
        affected = SetVariable if isinstance(hindered, MakeLinks) else (*_ON_PACKAGES, MakeLinks)
        for action, faults in draft.repairs.items():
            shares_a_fault = not set(faults).isdisjoint(draft.repairs[hindered])
            if shares_a_fault and isinstance(action, affected) and action not in hindrances:
                hindrances[action] = Hindrance("incomplete")
                spreading += [] if isinstance(action, SetVariable) else [action]
    return hindrances


def _own_hindrance(action: Action, facts: Facts) -> Hindrance | None:
    environment, launcher = facts.environment, facts.environment.launcher
    # The hook runs after the launcher.
    if isinstance(action, SetVariable) and launcher and not action.hook:
        is_overruled = any(_overrules(later, action.change) for later in launcher.changes)
        return Hindrance("launcher", launcher.place_of(action.change.name)) if is_overruled else None
    if not isinstance(action, _ON_PACKAGES):
        return None
    replaced = action.moves if isinstance(action, Install) else (action.package,)
    if facts.lock:
        pins = [f"{package.name}=={package.version}" for package in replaced]
        is_same = isinstance(action, Install) and action.wanted in pins and not action.index
        return Hindrance("locked-index" if is_same else "lock")
    for package in replaced:
        if package.irreplaceable:
            return Hindrance("irreplaceable", package=package)
    for package in replaced:
        if package.manager == "pip" and package.location != environment.site_packages[0]:
            return Hindrance("outside", package=package)
    manager = action.manager if isinstance(action, Install) else action.package.manager
    is_for_the_tool = environment.project and not isinstance(action, Reinstall)
    return (
        None if is_for_the_tool or installer_for(manager, environment) else Hindrance("no-installer", manager)
    )


def _overrules(later: VariableChange, change: VariableChange) -> bool:
    if later.name != change.name:
        return False
    if later.action != "prepend":
        return True
    return later.value == change.value if change.action == "drop" else change.action != "prepend"


def _command(action: Action, hindrance: Hindrance | None, facts: Facts) -> Words | None:
    if isinstance(action, Manual):
        return action.command
    if not isinstance(action, PackageChange):
        return None
    if facts.lock:
        return _from_makers_index(action, facts)
    if facts.environment.project and action.action != "reinstall":
        return None  # projects.py gives it the commands of the project's tool
    if hindrance and hindrance.kind == "outside":
        return None
    if hindrance and hindrance.package and _fetches_a_private_name(action, hindrance.package, facts):
        return None
    addon = facts.framework(action.searches[0].package) if len(action.searches) == 1 else None
    if addon and addon.extends and addon.package.off_index and not action.named:
        # Until its makers have been asked, this is the one command that is known to work.
        return source_build_command(addon.package, facts.environment)
    return command_of(action, facts)


def _from_makers_index(change: PackageChange, facts: Facts) -> Words | None:
    """The command for a list of pins whose new builds a plain install would not find.

    A tool's lock is changed through that tool.
    """
    is_tools_own = facts.environment.prefix.endswith((".lock", ".toml"))
    if is_tools_own or not (change.manager == "pip" and change.index and "+" in "".join(change.named)):
        return None
    with_pip = replace(facts.environment, pip=Installer("pip", ("python", "-m", "pip")))
    return command_for(replace(change, moves=()), with_pip)


def _fetches_a_private_name(change: PackageChange, irreplaceable: Package, facts: Facts) -> bool:
    """Whether the command would ask the index for a package that did not come from there.

    The index may give that name to a stranger's package. Only a known framework's other builds are there.
    """
    is_asked_for = change.action != "remove" and irreplaceable.name in map(written_name, change.requirements)
    is_known = any(
        framework.known and irreplaceable.name in framework.variants for framework in facts.frameworks
    )
    return is_asked_for and (change.action == "reinstall" or not is_known)


def _merged(actions: Sequence[Action], facts: Facts) -> Action:
    """One action for a group, whose members are all of one kind."""
    first = actions[0]
    packages = [action.package for action in actions if isinstance(action, Remove | Reinstall)]
    match first:
        case Remove(package):
            return PackageChange(package.manager, "remove", tuple(package.name for package in packages))
        case Reinstall(package, index) if package.manager == "conda":
            pins = tuple(f"{package.name}={package.version}={package.build}" for package in packages)
            return PackageChange("conda", "reinstall", pins, (), index, _cuda_for_conda((), facts))
        case Reinstall(_, index):
            pins = tuple(f"{package.name}=={package.version}" for package in packages)
            return PackageChange("pip", "reinstall", pins, index=index)
        case Install():
            return _merged_installs([action for action in actions if isinstance(action, Install)], facts)
        case MakeLinks():
            return MakeLinks(_unique(action.links for action in actions if isinstance(action, MakeLinks)))
    return first


def _merged_installs(installs: Sequence[Install], facts: Facts) -> PackageChange:
    named = with_extras_merged(install.wanted for install in installs if isinstance(install.wanted, str))
    searches: dict[str, Search] = {}
    for search in filter(None, (install.search for install in installs)):
        if search.package in map(written_name, named):
            named += (search.requirement,)  # the other requirement leaves nothing to search for
        else:
            searches[search.package] = _within_both(searches.get(search.package, search), search)
    change = PackageChange(
        installs[0].manager,
        "install",
        _unique([named]),
        _unique((package.name for package in install.moves) for install in installs),
        installs[0].index,
        searches=tuple(searches.values()),
        constraints=_unique(install.constraints for install in installs),
        may_overwrite=any(install.shares_a_folder for install in installs),
        index_lacks_some=any(install.index_lacks_it for install in installs),
    )
    if change.manager == "conda":
        return replace(change, cuda_override=_cuda_for_conda(change.requirements, facts))
    return change


def _within_both(first: Search, second: Search) -> Search:
    if first == second:
        return first

    def joined(*bounds: str) -> str:
        return ",".join(dict.fromkeys(filter(None, bounds)))

    guesses = (*first.guesses, *second.guesses)
    return replace(first, bounds=joined(first.bounds, second.bounds), guesses=guesses and (joined(*guesses),))


def _cuda_for_conda(requirements: tuple[str, ...], facts: Facts) -> str | None:
    """The driver's CUDA that conda's solver must be told to assume, where there is no driver."""
    if not facts.build:
        return None
    asked = re.search(r"cuda(?:-version=)?(\d\d)", " ".join(requirements))
    pin = facts.package(CONDA_CUDA_PIN, "conda")
    major = asked[1] if asked else pin and major_of(pin.version)
    return facts.driver.cuda or (f"{major}.9" if major else None)


def _unique(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
