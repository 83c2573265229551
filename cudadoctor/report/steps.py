"""The sentences for a repair's records: its steps, the reasons against it, and its progress."""

from __future__ import annotations

from msgspec.structs import replace

from cudadoctor.expressions.templates import listed
from cudadoctor.model import actions, plans
from cudadoctor.model.facts.environment import Preload, Section, StartupHook
from cudadoctor.model.findings import Finding
from cudadoctor.model.paths import file_name, folder_of
from cudadoctor.model.repairs import Progress

_VARIABLES = {
    "set": "Set {name} to {value}",
    "unset": "Unset {name}",
    "drop": "Drop {value} from {name}",
    "prepend": "Put {value} first on {name}",
}
_PLACES = {
    "this": "Install it",
    "another": "In an environment of Python {python}",
    "makers": "From its makers",
    "new-conda": "Make the environment",
    "that-conda": "Then, in that environment",
}
_FAULTS = {
    "remains": "The fault remains: ",
    "broken": "A check that passed now fails: ",
    "harmed": "A package that was healthy now has an error: ",
    "new": "",
    "uncovered": "The repair only uncovered a fault that no release mends: ",
}
_MOVES = {
    "warning": "It would move {names}, and a warning is no reason to move a package.",
    "unnamed": "Moving {names} was not tried. To try it, run `fix` without --yes.",
    "declined": "It needs to move {names}, which you declined.",
}
_STOPS = {
    "error": "{detail}",
    "interrupt": "It was interrupted.",
    "unsolvable": "{detail}",
    "no-index": "The index could not be asked. {detail}",
    "no-release": "The index has no other release.",
    "no-copy": "It was not rehearsed, because {detail}.",
    "read-only": "It was not rehearsed, because the environment is read-only for this user.",
    "most-tries": "The search stopped at its limit of {limit} tries.",
    "kept": "What works here stays: {detail}. To replace one, name its other version too.",
    "most-bytes": "The search stopped at its limit of {gigabytes} GB of downloads.",
}
_STAGES = {
    "waiting": "Waiting for another repair of this environment, or its installer, to end",
    "asking": "Asking the index",
    "following": "Following {detail}",
    "asking-makers": "Asking the makers of {detail}",
    "compiling": "{detail}",
    "locking": "Asking {detail} for the new lock file",
    "no-copy": "Trying it in place, ready to take it back, because {detail}",
    "trying": "Trying {candidate}",
    "copying": "Copying the environment, to rehearse in",
    "downloading": "Downloading {detail}",
    "rehearsing": "Rehearsing {candidate} (try {number} of at most {total})",
    "applying": "[{number}/{total}] {step}",
    "verifying": "Verifying",
    "taken-back": "Took back the interrupted repair",
    "kept": "{detail}",
}


def description(step: plans.Step) -> str:
    text, hindrance = _action(step.action), step.hindrance
    match hindrance:
        case plans.Hindrance("irreplaceable", package=package) if package:
            return f"{text} ({package.name} is {package.irreplaceable}, and could not be had again)"
        case plans.Hindrance("outside", package=package) if package:
            return f"{text} ({package.name} lies outside the environment, in {package.location})"
        case plans.Hindrance("no-installer", manager):
            return f"{text} (no installer for {manager} packages was found on PATH)"
        case plans.Hindrance("launcher", launcher) if step.variable:
            return f"{text.rstrip('.')}. Do so in {launcher}, which sets {step.variable.name}."
        case plans.Hindrance("no-project", tool):
            return (
                f"{text} ({tool} manages this environment, so run `cudadoctor fix` in its project's folder)"
            )
        case plans.Hindrance("tool-refuses", manifest):
            return f"Change the requirements in {manifest} yourself: {text}"
        case plans.Hindrance("locked-index"):
            return f"{text} from another index than the file names"
    return text


def reason_text(reason: plans.Reason) -> str:
    match reason:
        case plans.Fault(kind, finding):
            return _FAULTS[kind] + finding_text(finding)
        case plans.Unjudged(check, had_failed=True):
            return f"The fault of {check.subject} may remain: {check.reason} [{check.rule}]"
        case plans.Unjudged(check):
            return f"A check of {check.subject} that passed is now unknown: {check.reason} [{check.rule}]"
        case plans.Incomplete(gap, is_new=True):
            return f"The repair left the examination incomplete: {gap}"
        case plans.Incomplete(gap):
            return f"The examination is incomplete: {gap}"
        case plans.NotRepeated(tested, step):
            return f"A test of {tested} that passed could not be repeated: {step.name}: {step.summary}"
        case plans.LostCuda(package):
            return f"{package.label} has no CUDA build inside, so it would only hide the fault"
        case plans.WouldMove(packages, why):
            return _MOVES[why].format(names=", ".join(packages))
        case plans.UnknownCuda(package):
            return f"The CUDA of {package.label} is not known."
        case plans.AfterSuccessor(addon, framework):
            return (
                f"{addon.label} is compiled, names no bound on {framework.name}, and came out after the "
                f"successor of {framework.label}."
            )
        case plans.Stopped(kind, detail, failed, limit):
            text = _STOPS[kind].format(detail=detail, limit=limit, gigabytes=limit // 10**9)
            return f"This step failed: {description(failed)}\n{text}" if failed else text


def attempt_text(attempt: plans.Attempt) -> str:
    reason = reason_text(attempt.reason)
    return reason if attempt.requirements is None else f"{_candidate(attempt.requirements)}: {reason}"


def finding_text(finding: Finding) -> str:
    return f"{finding.message} [{finding.rule}]"


def progress_text(progress: Progress) -> str:
    return _STAGES[progress.stage].format(
        detail=progress.detail,
        candidate=_candidate(progress.requirements),
        step=progress.step and description(progress.step),
        number=progress.number,
        total=progress.total,
    )


def _candidate(requirements: tuple[str, ...]) -> str:
    return ", ".join(requirements) or "the plan"


def _action(action: actions.Action) -> str:
    match action:
        case actions.PackageChange():
            return _package_change(action)
        case actions.EditProject(tool, changes):
            return f"{'. '.join(map(_package_change, changes))}, in the {tool} project"
        case actions.MakeLinks([link]):
            return f"Link {link.path} to {link.target}"
        case actions.MakeLinks(links):
            names = ", ".join(file_name(link.path) for link in links)
            return f"Make the links {names} in {folder_of(links[0].path)}"
        case actions.SetVariable(change):
            text = _VARIABLES[change.action].format(name=change.name, value=change.value or "the empty entry")
            return (
                f"{text}, so that {listed(action.loses)} can no longer be imported" if action.loses else text
            )
        case actions.ExtendHook(StartupHook((), [Preload(module, folder, [name, *_])], ())):
            return f"Have Python load {name} from {folder} before it imports {module}"
        case actions.ExtendHook():
            return "Write the start-up hook, through which Python has these repairs however it is started"
        case actions.AddHeaders(python, address):
            return f"Add the folders include and libs of Python {python}, from {address}"
        case actions.CopyRuntime(source):
            return f"Replace the {file_name(source)} beside python.exe with Windows' own, {source}"
        case actions.ChooseMsvc(version):
            return f"Open this prompt for MSVC {version}, type `set DISTUTILS_USE_SDK=1`, and build there"
        case actions.RestoreActivation():
            return "Write the repaired variables into the activation scripts again, for the next activation"
        case actions.KeepImportable(folder, modules):
            return f"Keep {listed(modules)} importable from {folder}, after the environment's own packages"
        case actions.RuleAdvice(text):
            return text
        case actions.NoKnownBuild(framework):
            return f"No build of {framework} is known that fits this driver, GPU and platform."
        case actions.OldToolkit(framework, cuda, file):
            toolkit = f"the CUDA {cuda} toolkit" if cuda else "a CUDA toolkit that has it"
            return (
                f"No wheel has {file}. Move to a newer {framework}, or install {toolkit}, "
                "such as conda-forge's cudatoolkit."
            )
        case actions.GetBuild(subject):
            text = f"Get a build of {subject} that fits from its makers."
            return f"{text} Or compile one with `cudadoctor fix --compile`." if action.command else text
        case actions.Compile(requirement, is_agreed):
            if is_agreed:
                return f"Compile {requirement} for this environment, and install it. A dry run does not."
            if action.command:
                return f"No wheel of {requirement} fits, so it must be compiled for the GPU"
            return f"No wheel of {requirement} fits. Add --compile to build it from its source."
        case actions.Rebuild():
            return _rebuild(action)
        case actions.SeparateEnvironments(holder, library, needed_by):
            return (
                f"{holder.label} pins {library.label}, and {needed_by.label} needs a newer one, so they "
                f"cannot share an environment. Give each its own, or upgrade {holder.name}."
            )
        case actions.EditPreloadFile(file, entry):
            return f"Take {entry} out of {file}, which loads it into every program. That needs root."
        case actions.GetToolkit(major):
            return (
                f"No wheel holds the nvcc of CUDA {major}. This command installs one without root, and works "
                "with conda or mamba too. Then run `cudadoctor fix` again."
            )
        case actions.FixAgain():
            return "Then run `cudadoctor fix` again, to add the links or variables for them"
        case actions.ToolCommand():
            return _tool_command(action)
        case actions.InstallSet(into, python):
            return _PLACES[into].format(python=python)
    raise NotImplementedError(action)


def _package_change(change: actions.PackageChange) -> str:
    named, others = list(change.named), []
    for search in change.searches:
        if change.action == "install" and _search(search) == f"Install {search.requirement}":
            named.append(search.requirement)
        else:
            others.append(_search(search))
    text = ". ".join([f"{change.action.capitalize()} {listed(named)}", *others] if named else others)
    if not change.index:
        return text
    return (
        f"{text} from {change.index}"
        if change.manager == "pip"
        else f"{text}, with the channel {change.index}"
    )


def _search(search: actions.Search) -> str:
    if search.guesses or not search.unfit:
        text = f"Install {search.requirement}"
    elif search.beside:
        text = f"Move {search.package} to a release that works with {search.beside} {search.beside_version}"
    else:
        text = f"Move {search.package} to a release that fits"
    if search.pin:
        text += f"; if no recent release works, install {search.beside}{search.pin}"
        text += f", which {search.package} asks for"
    elif search.may_swap:
        text += f"; if no release works, move {search.beside} instead"
    return text


def _rebuild(advice: actions.Rebuild) -> str:
    package = advice.package
    text = f"{package.name} is {package.irreplaceable}, so no other release was tried. Get a build"
    text += f" for {advice.beside} {advice.beside_version}" if advice.beside else " that fits"
    if advice.command:
        return f"{text} from its makers, or compile one with `cudadoctor fix --compile`."
    return f"{text}, in the way that you got this one."


def _tool_command(edit: actions.ToolCommand) -> str:
    names = listed(entry.name for entry in edit.entries)
    requirements = listed(replace(entry, marker="").requirement for entry in edit.entries)
    index = edit.entries[0].index if edit.entries else None
    match edit.kind:
        case "remove":
            return f"Remove {names} from {_place(edit.entries[0].section)}"
        case "require":
            return f"Require {requirements} in {_place(edit.entries[0].section)}"
        case "exclude" if edit.command:
            return f"Keep {names} out, though a package requires it"
        case "exclude":
            tool = "Poetry" if edit.tool == "poetry" else edit.tool
            return f"{tool} cannot leave out {names}. Replace the package that requires it."
        case "hold":
            return f"Hold {requirements}, which another package brings"
        case "tie":
            return (
                f"Take {names}, and nothing else, from {index}"
                if index
                else f"Take {names} from the usual index"
            )
        case "add-index":
            return f"Add {index}, only for the packages that name it"
        case "lock":
            return f"Lock {names} again" if names else "Lock again"
        case "driver":
            return f"Say that the driver has CUDA {edit.cuda_major}"
        case "sync":
            return f"Have {edit.tool} sync the environment"


def _place(section: Section) -> str:
    kind = "group" if section.kind == "dev" else section.kind
    place = f"the {kind} {section.name}" if section.name else "the dependencies"
    return f"{place} of {section.member}" if section.member else place
