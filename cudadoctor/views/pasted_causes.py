"""Weigh the causes of a text's errors against the environment that the same text shows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.explanations import Cause, Explanation
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.pasted import PastedTables, Question, Shown, Trait, dotted_cuda
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, release

_FEW_LINES = 2


def wants_gpu(shown: Shown, facts: Facts, explanation: Explanation) -> bool:
    """Return whether a GPU is meant. A bare list is given to be judged for one, as a lock file is."""
    if shown.value("system") == "Darwin":
        return False
    lacks_it = any(
        cause.family.startswith(("wrong-build", "driver", "gpu")) for cause in explanation.faults[:1]
    )
    if facts.driver.gpus or facts.driver.version or facts.driver.cuda or lacks_it:
        return True
    words = [statement.values["words"] for statement in shown.all("words")]
    return not shown.all("nvidia_smi") and ("gpu" in words or len(words) <= _FEW_LINES)


def weighed(
    explanation: Explanation, shown: Shown, diagnosis: Diagnosis, tables: PastedTables, cuda: CudaTables
) -> Explanation:
    """Return it with the confirmed causes first, and without those that the text rules out."""
    confirmed = []
    for finding in diagnosis.faults:
        if cause := next(
            (one for one in explanation.faults if _bears_out(one, finding, shown, diagnosis)), None
        ):
            confirmed.append(replace(cause, rule=finding.rule, family=finding.family, finding=finding))

    names = (*_traits(shown, diagnosis.facts), *_traits_of_build(shown, diagnosis.facts, cuda))
    traits = [tables.traits[name] for name in names]
    outcomes = {(check.rule, check.outcome) for check in diagnosis.checks}
    passed = {rule for rule, outcome in outcomes if outcome == "pass"}
    passed -= {rule for rule, outcome in outcomes if outcome in ("fail", "unknown")}
    others = [cause for cause in explanation.faults if cause.rule not in {one.rule for one in confirmed}]
    # A specific line may speak of a package that the text does not list, so it outlasts a passed check.
    possible = [
        replace(cause, summary=tables.where_passed.get(cause.rule, cause.summary))
        if cause.rule in passed
        else cause
        for cause in others
        if not any(re.match(trait.rules_out, cause.rule) for trait in traits)
        and not (cause.general and cause.rule in passed and not cause.family.endswith("-mismatch"))
    ]
    possible.sort(key=lambda cause: (cause.general, _unlikeliness(cause, traits)))
    if not (possible or confirmed):
        possible = [cause for cause in others if not cause.general]
    harmless = [cause for cause in explanation.causes if cause.family == "harmless"]
    return replace(explanation, causes=(*confirmed, *possible, *harmless))


def _unlikeliness(cause: Cause, traits: Sequence[Trait]) -> int:
    is_doubted = cause.general and any(re.match(trait.doubts, cause.rule) for trait in traits)
    return is_doubted - any(re.match(trait.favours, cause.rule) for trait in traits)


def _bears_out(cause: Cause, finding: Finding, shown: Shown, diagnosis: Diagnosis) -> bool:
    """Return whether the error is one that the finding leads to, in that very package."""
    rules = {finding.rule, *(effect.rule for effect in diagnosis.consequences(finding))}
    if cause.rule not in rules and (cause.family != finding.family or cause.rule == "dependency-missing"):
        return False
    if finding.family not in ("package-mismatch", "package-conflict", "wrong-build"):
        return True
    facts, line = diagnosis.facts, cause.line.lower()
    named = {
        one.name
        for one in facts.frameworks
        if one.module and re.search(rf"\b{re.escape(one.module)}(\b|_\d)", line)
    }
    if finding.rule == "dependency-mismatch":
        return any(re.search(rf"\b{goal.package}\b", line) for goal in finding.goals if goal.package)
    subject = facts.framework(finding.subject)
    if finding.subject in named or not subject:
        return True
    if not subject.extends:
        return not named or all(
            getattr(facts.framework(name), "extends", None) == subject.name for name in named
        )
    frames = [statement.values["module"] for statement in shown.all("module")]
    return frames[-1:] == [subject.module]


def _traits(shown: Shown, facts: Facts) -> Iterator[str]:
    """Yield the keys of `traits` in rules/cuda/pasted.yaml that hold."""
    system, driver, torch = shown.value("system"), facts.driver, facts.framework("torch")
    if system in ("Windows", "Linux"):
        yield system
    if shown.all("wsl"):
        yield "WSL"
    elif shown.reports:
        yield "no WSL"
    if driver.version or (driver.gpus and not driver.has_amd):
        yield "NVIDIA's GPU"
    elif driver.has_amd or shown.all("amd"):
        yield "AMD's GPU alone"
    if any(not statement.loose for statement in shown.all("driver")):
        yield "a driver"
    elif shown.all("nvidia_smi"):
        yield "no driver"
    if shown.value("available") == "yes":
        yield "torch on the GPU"
    if torch and torch.cuda and major_of(shown.value("nvcc")) not in (None, major_of(torch.cuda)):
        yield "an nvcc of another major"


def _traits_of_build(shown: Shown, facts: Facts, tables: CudaTables) -> Iterator[str]:
    torch = facts.framework("torch")
    named = {dotted_cuda(one.values["named_cuda"]) for one in shown.all("named_cuda")}
    cudas = [release(cuda) for cuda in ([torch.cuda] if torch and torch.cuda else named)]
    capabilities = {gpu.capability for gpu in facts.driver.gpus}
    architectures = [one for one in tables.architectures if one.capability in capabilities]
    is_dropped = any(one.last for one in architectures)
    if architectures and not is_dropped:
        yield "a GPU that every CUDA since serves"
    if cudas and any(min(cudas) < release(one.first) for one in architectures):
        yield "a CUDA older than the GPU"
    elif is_dropped:
        yield "a GPU that newer CUDA has dropped"
    elif cudas and architectures:
        yield "a CUDA that knows the GPU"
    elif cudas and max(cudas) < (11,):
        yield "a CUDA before 11 and no GPU"
    # PyPI's torch for Linux has CUDA, while conda often picks a build without.
    is_of_conda = any(one.values["installer"] == "conda" for one in shown.all("installer"))
    is_from_pypi = shown.value("system") == "Linux" and not (is_of_conda or shown.value("machine"))
    may_lack_cuda = [one for one in facts.frameworks if one.backend in ("cpu", "unknown") and not one.extends]
    if torch and torch.backend != "cpu" and (torch.cuda or is_from_pypi) and may_lack_cuda in ([], [torch]):
        yield "torch for CUDA"


def question(shown: Shown, diagnosis: Diagnosis, explanation: Explanation) -> Question | None:
    """Return what to ask for next: the one command that shows most of what the text lacks."""
    facts, faults = diagnosis.facts, explanation.faults
    if any(cause.finding for cause in faults) or (explanation.advice and not faults):
        return None
    python, torch = facts.environment.python, facts.framework("torch")
    pip = facts.environment.pip.command if facts.environment.pip else ()
    listing = (*pip, "pip", "list") if pip == ("uv",) else (*pip, "list")
    modules = {statement.values["module"] for statement in shown.all("module")}
    uses_torch = torch or "torch" in modules or any("torch" in cause.line.lower() for cause in faults)
    has_machine = facts.driver.gpus and (facts.driver.version or facts.driver.cuda or facts.driver.has_amd)
    if diagnosis.errors and not faults:
        return None if facts.driver.gpus else Question("gpu", ("nvidia-smi",))
    if uses_torch and "collect_env" not in shown.reports:
        if not (torch and torch.backend != "unknown" and has_machine):
            return Question("build", (python, "-m", "torch.utils.collect_env"))
    elif not facts.frameworks:
        return Question("packages", listing)
    if not has_machine and shown.value("system") != "Darwin":
        return Question("gpu", ("nvidia-smi",))
    if not faults:
        return None
    if torch and shown.value("available") == "no" and faults[0].general:
        return Question("cause", (python, "-c", "import torch; torch.cuda.init()"))  # it raises the reason
    purpose = ("--for", explanation.check_for) if explanation.check_for else ()
    return Question("cause", ("cudadoctor", "check", *purpose))
