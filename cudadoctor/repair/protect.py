"""`protect`: hold the working GPU stack against later installs, and keep that hold up to date."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from cudadoctor.apply.hold.store import remove_hold, write_hold
from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.distributions.requirements import declared_on
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import HOLD_STATE
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import EDITABLE, Manager, canonical
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.hold import Held, ProtectOutcome
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import Listener, Progress, UndoOutcome
from cudadoctor.model.values import minor_series, parse_version, release, satisfies
from cudadoctor.repair.job import Diagnose, tables_for
from cudadoctor.repair.undo import journal_home

_IN_CONDA_TOO = re.compile(r"(<=?|>=?|==|!=)\d[\d.]*\*?")  # a bound that means the same there


def is_protected(prefix: str | Path) -> bool:
    return os.path.isfile(os.path.join(prefix, HOLD_STATE))


def protect(options: Options, check: Diagnose, listener: Listener) -> ProtectOutcome:
    """A refusal leaves an earlier hold as it is."""
    prefix, _ = journal_home(options)
    with _changing(prefix, listener):
        # A shell that has yet to be activated anew says nothing about the packages.
        diagnosis = check(replace(options, ignore=(*options.ignore, "repair-pending")))
        if diagnosis.exit_status(strict=options.strict) == 1:
            return ProtectOutcome("refused", diagnosis)
        held, editable = _to_hold(diagnosis)
        if not held:
            return ProtectOutcome("nothing-to-hold", diagnosis, editable=editable)
        reaches = write_hold(diagnosis.facts.environment, held)
        return ProtectOutcome("protected", diagnosis, held, reaches, editable)


def lift(options: Options, listener: Listener) -> ProtectOutcome:
    prefix, _ = journal_home(options)
    with _changing(prefix, listener):
        return ProtectOutcome("lifted" if remove_hold(prefix) else "not-protected")


def refresh(diagnosis: Diagnosis) -> None:
    """Move the hold, if there is one, to the packages of this diagnosis. It takes no lock."""
    environment = diagnosis.facts.environment
    if not is_protected(environment.prefix):
        return
    try:
        write_hold(environment, _to_hold(diagnosis)[0])
    except OSError as error:
        raise DoctorError(
            f"the packages have changed, but their hold could not follow: {error}. Run `cudadoctor protect`"
        ) from error


def with_hold_refreshed(
    outcome: UndoOutcome, options: Options, check: Diagnose, listener: Listener
) -> UndoOutcome:
    """Move the hold to what `undo` has brought back. The undo has succeeded even where that fails."""
    if outcome.state != "restored":
        return outcome
    try:
        prefix, _ = journal_home(options)
    except DoctorError:
        return outcome  # its Python cannot start, and so neither can pip
    if is_protected(prefix):
        try:
            with _changing(prefix, listener):
                refresh(check(replace(options, build=True, quick=True)))
        except DoctorError as error:
            return replace(outcome, notes=(*outcome.notes, f"The hold of `protect` is out of date: {error}"))
    return outcome


@contextmanager
def _changing(prefix: Path, listener: Listener) -> Iterator[None]:
    if not os.access(prefix, os.W_OK):
        raise DoctorError(f"{prefix} is read-only for this user, so only its owner can change its hold")
    with lock_environment(prefix, lambda: listener.progress(Progress("waiting"))):
        try:
            yield
        except OSError as error:
            raise DoctorError(
                f"cannot change the hold: {error}. Remove the cause, and run this again"
            ) from error


def _to_hold(diagnosis: Diagnosis) -> tuple[tuple[Held, ...], tuple[str, ...]]:
    """The GPU packages as they are and the bounds that they need; and the editable ones, which stay free."""
    environment, tables = diagnosis.facts.environment, tables_for(diagnosis)
    frameworks = [each for each in diagnosis.facts.frameworks if each.backend not in ("cpu", "other")]
    if all(framework.role in ("incidental", "client") for framework in frameworks):
        frameworks = [each for each in frameworks if each.backend in ("cuda", "rocm")]
    names = {
        name for each in frameworks if each.role != "client" for name in (each.package.name, *each.variants)
    }
    installed = read_distributions(environment.prefix, sites_of(environment))
    # A wheel that has no binary and that nothing pins, such as nvidia-ml-py, is no part of CUDA.
    parts = {each.name for each in installed if each.files or each.manager == "conda"}
    parts |= {each.name for each in diagnosis.facts.packages if each.pinned}
    names |= set(filter(tables.is_infrastructure, parts))
    stack = [each for each in installed if each.name in names]
    stack += [each.twin for each in stack if each.twin]  # pip would install over conda's copy
    editable = {each.name for each in diagnosis.facts.packages if each.irreplaceable == EDITABLE}

    pins = {(each.manager, each.name): _pin(each) for each in reversed(stack) if each.name not in editable}
    bounds: dict[tuple[Manager, str], Held] = {}
    known = _bounds(frameworks, conda=environment.kind == "conda")
    of_copies = _bounds_of_condas_copies(frameworks, installed, diagnosis)
    for bound in (*known, *of_copies, *_bounds_of_later_addons(frameworks, diagnosis)):
        key = bound.manager, bound.name
        if key not in pins:
            bounds[key] = _both(bounds.get(key, bound), bound)
    held = (*filter(None, map(pins.get, sorted(pins))), *bounds.values())
    return held, tuple(sorted(editable & names))


def _both(first: Held, second: Held) -> Held:
    """conda takes only one line for a package."""
    specifiers = dict.fromkeys(f"{first.specifier},{second.specifier}".split(","))
    needed_by = dict.fromkeys((*first.needed_by, *second.needed_by))
    return replace(first, specifier=",".join(specifiers), needed_by=tuple(needed_by))


def _pin(package: Distribution) -> Held | None:
    if package.manager == "conda":
        return Held(package.name, "conda", f"=={package.package.version}", package.package.build)
    version = parse_version(package.package.version)
    if version is None:
        return None  # such a line would stop every install
    # `==2.5.1` would also take 2.5.1+cpu.
    return Held(package.name, "pip", f"{'==' if version.local else '==='}{version}")


def _bounds(frameworks: list[Framework], *, conda: bool) -> Iterator[Held]:
    """Those that matter and are met. pip and uv disregard what an installed package declares."""
    for framework in frameworks:
        for need in framework.requirements:
            if not (need.met and need.installed and need.specifier and need.severity in ("error", "warning")):
                continue
            needed_by = (framework.package.name,)
            yield Held(canonical(need.name), "pip", need.specifier, needed_by=needed_by)
            if conda and all(map(_IN_CONDA_TOO.fullmatch, need.specifier.split(","))):
                yield Held(need.installed.name, "conda", need.specifier, needed_by=needed_by)


def _bounds_of_condas_copies(
    frameworks: list[Framework], installed: list[Distribution], diagnosis: Diagnosis
) -> Iterator[Held]:
    """A diagnosis leaves these to conda's solver, which has no say in what pip does."""
    twins = {each.name: each.twin for each in installed if each.twin}
    versions = {each.name: each.package.version for each in installed if each.manager == "pip"}
    for framework in frameworks:
        spec = tables_for(diagnosis).framework(framework.name)
        texts = [text for name in framework.variants if name in twins for text in twins[name].requires]
        for need in declared_on(texts, spec.tight if spec else (), diagnosis.facts.environment):
            if need.specifier and need.name in versions and satisfies(versions[need.name], need.specifier):
                yield Held(need.name, "pip", need.specifier, needed_by=(framework.package.name,))


def _bounds_of_later_addons(frameworks: list[Framework], diagnosis: Diagnosis) -> Iterator[Held]:
    """An add-on's newest release may declare no framework, and so would be installed beside any."""
    by_name = {framework.name: framework.package for framework in frameworks}
    for spec in tables_for(diagnosis).frameworks:
        parent = by_name.get(spec.extends or "")
        paired = parent and spec.pairs.get(minor_series(parent.version) or "")
        if parent and paired and not diagnosis.facts.framework(spec.name):
            *first, last = release(paired.removesuffix(".*"))
            yield Held(
                spec.name, "pip", "<" + ".".join(map(str, [*first, last + 1])), needed_by=(parent.name,)
            )
