"""The answer to "will it use the GPU?", in one sentence that claims no more than was tested."""

from __future__ import annotations

from collections.abc import Sequence

from cudadoctor.catalog import load_rules
from cudadoctor.expressions.templates import listed
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.roles import gpu_frameworks, packages_for
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.rules import Family
from cudadoctor.report.summary import counted

_MOST_NAMED = 3
_OF_THE_MACHINE = ("driver", "gpu", "host")  # how those families' names start
_CAUSES: dict[Family, str] = {
    "wrong-build": "the wrong build is installed",
    "library-missing": "a library is missing",
    "library-unreachable": "an installed library is not found",
    "library-shadowed": "the wrong copy of a library is loaded",
    "library-mismatch": "a library has the wrong version",
    "package-conflict": "two packages write the same files",
    "package-damaged": "a package's files are missing or damaged",
    "package-mismatch": "a package is missing, or does not fit the others",
    "compiler-missing": "a compiler, or a file that it needs, is not found",
    "compiler-mismatch": "a compiler or its headers have the wrong version",
    "gpu-unsupported": "an installed build does not support this GPU",
    "gpu-hidden": "a variable keeps the GPU out of reach",
    "driver-too-old": "the driver is too old",
    "driver-wrong-library": "the wrong copy of the driver's library is loaded",
    "driver-not-ready": "the driver or the GPU is not available",
    "system-too-old": "a library of the system is too old",
    "host-limit": "a limit of this machine is too low",
    "unexplained": "a test failed, and its cause is not known",
}
# Common faults, and those that their family's words would describe badly.
_CAUSES_BY_RULE = {
    "cpu-build": "a CPU-only build is installed",
    "addon-cpu-build": "a CPU-only build is installed",
    "dependency-missing": "a required package is missing",
    "requirement-missing": "a required package is missing",
    "dependency-mismatch": "a required package has the wrong version",
    "driver-missing": "there is no NVIDIA driver",
    "driver-missing-on-windows": "there is no NVIDIA driver",
    "no-nvidia-card": "there is no NVIDIA card",
    "local-file-hides-package": "a file in this folder hides a package",
    "not-activated": "the environment is not activated",
    "kernel-not-activated": "the environment is not activated",
    "variable-breaks-import": "a variable breaks an import",
    "repair-pending": "a repair awaits a new activation",
}


def verdict(diagnosis: Diagnosis) -> str:
    facts = diagnosis.facts
    if diagnosis.errors:
        return _what_stops_it(diagnosis)
    if diagnosis.gaps:
        return "There is no sure answer, since the check is incomplete."
    if users := _main_users(facts):
        return _how_far_it_works(users, diagnosis)
    if facts.build:
        return "No error was found, and no package here needs a GPU."
    here = "A GPU is here, but no" if facts.gpu_expected else "There is no GPU here, and no"
    return f"{here} installed package needs one."


def _main_users(facts: Facts) -> list[Framework]:
    names = gpu_frameworks(facts)
    users = [framework for framework in facts.frameworks if framework.name in names]
    return [user for user in users if user.extends not in names and user.role != "client"] or users


def _what_stops_it(diagnosis: Diagnosis) -> str:
    facts, built_in = diagnosis.facts, {rule.id for rule in load_rules()}
    errors = [error for error in diagnosis.errors if error.rule in built_in]
    if not errors:
        # A team's rule can be a policy, whose breach stops nothing.
        return f"The environment breaks your own rules: {listed(error.rule for error in diagnosis.errors)}."
    if errors[0].rule == "repair-unfinished":
        return "The environment is in the middle of a repair."
    of_running = [error for error in errors if not _is_about_building(error, facts)]
    if not of_running:
        return f"Building CUDA extensions will not work: {_causes(errors)}."
    stopping = [error for error in of_running if _affected(error, facts)]
    if not stopping:
        is_of_the_machine = of_running[0].family.startswith(_OF_THE_MACHINE)
        name = facts.environment.application.name if facts.environment.application else "The environment"
        start = "CUDA will not work here" if is_of_the_machine else f"{name} is not ready"
        return f"{start}: {_causes(of_running)}."
    users = list({user.name: user for error in stopping for user in _affected(error, facts)}.values())
    if all(user.name in packages_for(facts.purposes) for user in users):
        return f"torch.compile will not work on the GPU: {_causes(stopping)}."
    # --for also makes errors of the faults in a package's optional parts.
    in_part = any(user.examined == "ran on the GPU" or user.name in facts.check_for for user in users)
    return f"{_names(users)} will not {'fully ' * in_part}work on the GPU: {_causes(stopping)}."


def _is_about_building(error: Finding, facts: Facts) -> bool:
    builders = [
        toolchain.subject for toolchain in facts.toolchains if toolchain.uses_nvcc or not toolchain.framework
    ]
    is_of_a_compiler = error.family.startswith("compiler") or error.rule == "build-failed"
    return "extensions" in facts.purposes and is_of_a_compiler and error.subject in builders


def _affected(error: Finding, facts: Facts) -> list[Framework]:
    if framework := facts.framework(error.subject):
        return [framework]
    if error.rule.endswith("-unversioned"):
        return [user for user in _main_users(facts) if user.opens_unversioned_driver]
    is_of_the_machine = error.family.startswith(_OF_THE_MACHINE) or error.rule == "repair-pending"
    return _main_users(facts) if is_of_the_machine else []


def _causes(errors: Sequence[Finding]) -> str:
    causes = (_CAUSES_BY_RULE.get(error.rule) or _CAUSES.get(error.family, error.rule) for error in errors)
    first, *others = dict.fromkeys(causes)
    if len(others) > 1:
        return f"{first}, among {len(errors)} errors"
    return ", and ".join([first, *others])


def _how_far_it_works(users: Sequence[Framework], diagnosis: Diagnosis) -> str:
    facts, warnings = diagnosis.facts, diagnosis.warnings
    caveat = f", with {counted(len(warnings), 'warning')}" if warnings else ""
    on_cpu = {warning.subject for warning in warnings if warning.rule.startswith(("numba-", "jax-on-cpu"))}
    if switched := [user for user in users if user.name in on_cpu]:
        return f"{_names(switched)} will not use the GPU: a variable turns it off."
    if cpu_builds := [user for user in users if user.backend == "cpu"]:
        return f"{_names(cpu_builds)} will not use the GPU: a CPU-only build is installed."
    ran = [user for user in users if user.examined == "ran on the GPU"]
    if ran:
        others = [user for user in users if user not in ran]
        rest = f"; {_names(others)} {_verb(others, 'was', 'were')} not run on it" if others else ""
        return f"{_names(ran)} {_verb(ran, 'works', 'work')} on the GPU{caveat}{rest}."

    names = {user.name for user in users}
    in_doubt = any(check.outcome == "unknown" and check.subject in names for check in diagnosis.checks)
    is_unread = any(user.examined in ("import failed", "not examined") for user in users)
    state = "may work on" if in_doubt or is_unread else f"{_verb(users, 'looks', 'look')} ready for"
    return f"{_names(users)} {state} {_gpu(facts)}{caveat}: {_extent(users, facts)}."


def _gpu(facts: Facts) -> str:
    if not facts.driver.gpus:
        return "a suitable GPU"
    plural = "s" * (len(facts.driver.gpus) > 1)
    return f"the target GPU{plural}" if facts.build else f"the GPU{plural} here"


def _extent(users: Sequence[Framework], facts: Facts) -> str:
    if facts.lock:
        return "only versions were compared, and nothing was run"
    if facts.quick:
        return "the files were read, and nothing was imported or run"
    if all(user.examined == "imported" for user in users):
        return _verb(users, "it imports", "they import") + ", but no GPU was tried"
    return "no GPU was tried"


def _names(users: Sequence[Framework]) -> str:
    labels = [user.label for user in users]
    if len(labels) > _MOST_NAMED:
        labels[_MOST_NAMED - 1 :] = [f"{len(labels) - _MOST_NAMED + 1} more packages"]
    return listed(labels)


def _verb(users: Sequence[Framework], singular: str, plural: str) -> str:
    return singular if len(users) == 1 else plural
