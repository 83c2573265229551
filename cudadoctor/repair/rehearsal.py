"""Apply a plan for a trial, examine the result, and take it back.

That happens in a copy. Where a copy is dear or would not be separate, as in an image's layer, it happens in
the environment itself, under the journal.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from cudadoctor.apply.copy import Copy, NoCopyError, make_copy
from cudadoctor.apply.projects.mirror import Mirror, make_mirror
from cudadoctor.apply.projects.sync import pixi_environment_in
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import replace_content, sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.apply.transaction import Transaction
from cudadoctor.discover.workers import locate
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import EditProject
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import ORIGINAL, Environment
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import Progress
from cudadoctor.repair.downloads import download_ahead
from cudadoctor.repair.job import Job
from cudadoctor.saved_variables import read_saved_changes, saved_variables_path, saved_variables_text
from cudadoctor.subprocesses.runner import isolation_of


@dataclass(frozen=True)
class Rehearsal:
    transaction: Transaction
    diagnose: Callable[[], Diagnosis]
    job: Job
    copy: Copy | None = None
    # The plan's edit, for a copy of the project. None where the copy has been synced with it already.
    edit: EditProject | None = None

    def play(self, plan: Plan, facts: Facts) -> Diagnosis:
        """The diagnosis with the plan applied. Raises StoppedError where it cannot be applied."""
        self.transaction.roll_back()  # a copy is only put back when another candidate needs it
        download_ahead(self.job, plan, facts)
        try:
            for step in plan.automatic:
                if not isinstance(step.action, EditProject):
                    here = self.copy.relocated(step) if self.copy else step
                    self.transaction.apply(here, facts, self.job.listener.describe(step))
                elif self.edit:
                    self.transaction.apply(structs.replace(step, action=self.edit), facts, "")
            return self.diagnose()
        finally:
            if self.copy is None:
                self.transaction.roll_back()


class Rehearsals:
    """The place to rehearse in. Its copy can be made while the index is asked, and `close` removes it."""

    def __init__(self, job: Job, environment: Environment, edit: EditProject | None) -> None:
        self._job, self._environment, self._edit = job, environment, edit
        self._stack = ExitStack()
        self._copying: Future[Rehearsal] | None = None

    def close(self) -> None:
        self._stack.close()

    def prepare(self) -> Future[Rehearsal]:
        if self._copying is None:
            folder = self._stack.enter_context(self._job.workspace.large_scratch())
            thread = self._stack.enter_context(ThreadPoolExecutor(1))
            self._copying = thread.submit(_in_a_copy, self._job, self._environment, self._edit, folder)
        return self._copying

    def rehearsal(self, *, may_touch: bool) -> Rehearsal:
        """The rehearsal in a copy, or else with `may_touch` in the environment. Raises NoCopyError."""
        if self._environment.platform == "win32" and not self.prepare().done():
            self._job.listener.progress(Progress("copying"))  # which can take minutes there
        try:
            return self.prepare().result()
        except NoCopyError as error:
            if not may_touch:
                raise
            job = self._job
            job.listener.progress(Progress("no-copy", str(error)))
            transaction = Transaction(job.workspace, self._environment, image=job.image)
            return Rehearsal(transaction, job.diagnose_rehearsal, job)


def _in_a_copy(job: Job, original: Environment, edit: EditProject | None, folder: Path) -> Rehearsal:
    if job.image:
        raise NoCopyError("a copy would double an image's layer")
    if original.kind == "system":
        raise NoCopyError("it is the system's Python")
    workspace = job.workspace.for_trial(original, folder)
    assert workspace.protection
    # Link scripts and build back ends must be able to write in the copy, so no isolation can hold its links.
    is_written = original.kind == "conda" or job.project
    # Nor is there always one for the imports, which a quick check leaves out.
    is_written = is_written or (not job.options.quick and isolation_of(workspace.protection) == "none")
    mirror = make_mirror(original.project, workspace, folder) if edit and original.project else None
    if mirror and edit and edit.tool == "pixi":
        copy, edit = _synced_by_pixi(mirror, edit, original, workspace), None
    else:
        # On Windows each character counts, since paths end at 260.
        target = (
            folder / "e" if original.platform == "win32" else folder / "environment" / workspace.prefix.name
        )
        target.parent.mkdir(exist_ok=True)
        copy = make_copy(original.prefix, target, only_binaries=is_written)
    if mirror and edit:
        files = tuple(structs.replace(file, path=str(mirror.path(file.path))) for file in edit.files)
        edit = structs.replace(edit, files=files, sync=tuple(mirror.relocated(copy.relocated(edit.sync))))
    replace_content(copy.prefix / ORIGINAL, bytes(workspace.prefix))
    if saved := copy.relocated(read_saved_changes(original.prefix)):
        replace_content(Path(saved_variables_path(copy.prefix)), saved_variables_text(saved).encode())
    shell = {name: copy.relocated(value) for name, value in job.shell().items()}
    try:
        environment = locate(copy.relocated(original.python), shell).environment
    except DoctorError as error:
        raise NoCopyError(f"its Python does not start in a copy: {error}") from error
    # A wrapper script or PYTHONHOME can lead the copy's Python back to the original.
    if not all(
        Path(own).is_relative_to(copy.prefix) for own in (environment.prefix, sites_of(environment)[0])
    ):
        raise NoCopyError("the Python of a copy would still use the original's packages")
    environment = structs.replace(environment, project=original.project)
    in_copy = replace(workspace, prefix=copy.prefix, original=workspace.prefix)
    transaction = Transaction(in_copy, environment, image=False)
    return Rehearsal(transaction, partial(job.diagnose_copy, environment.python, shell), job, copy, edit)


def _synced_by_pixi(mirror: Mirror, edit: EditProject, original: Environment, workspace: Workspace) -> Copy:
    """The environment of the project's copy, after the edit. pixi cannot be aimed at another prefix."""
    for file in edit.files:
        mirror.path(file.path).write_bytes(file.new)
    try:
        prefix = pixi_environment_in(mirror, edit, original, workspace)
    except RepairError as error:
        raise NoCopyError(f"pixi does not sync a copy: {error}") from error
    return Copy((original.prefix, str(workspace.prefix)), prefix)
