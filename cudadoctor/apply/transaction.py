"""All the steps of one repair, kept or taken back together.

Each step records in a journal what it is about to change. `keep` makes that the kept journal, and later
steps write to a second one, so that a failed round can be taken back alone. The second is merged into the
first when it is kept too: one repair leaves one journal. `commit` marks that as finished, and until then it
shows any other command that a repair was interrupted.

An action must pass every path to `Journal.protect` before it changes it, with the content that it will write.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from cudadoctor.apply.activation.hooks import save_change
from cudadoctor.apply.installers.change import backend_for, move_packages, on_disk, refuse_overtaken
from cudadoctor.apply.installers.constraints import as_resolved
from cudadoctor.apply.installers.python_files import files_of
from cudadoctor.apply.journal import store
from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.journal.restore import restore
from cudadoctor.apply.projects.sync import ProjectSync
from cudadoctor.apply.system.failures import ConflictError, RepairError, StoppedError
from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.startup_hook import hook_files, read_hook
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import (
    AddHeaders,
    CopyRuntime,
    EditProject,
    ExtendHook,
    KeepImportable,
    MakeLinks,
    PackageChange,
    RestoreActivation,
    SetVariable,
    VersionChange,
)
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Environment, StartupHook
from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.plans import Step, Stopped
from cudadoctor.saved_variables import saved_variables_path

Confirm = Callable[[Sequence[VersionChange]], None]  # raises where these moves may not be made


class Transaction:
    def __init__(self, workspace: Workspace, environment: Environment, *, image: bool) -> None:
        self._workspace, self._environment, self._image = workspace, environment, image
        self._kept: Journal | None = None
        self._open: Journal | None = None  # of the steps since then

    @property
    def moves(self) -> tuple[VersionChange, ...]:
        return tuple(self._kept.manifest.moves) if self._kept else ()

    def apply(
        self, step: Step, facts: Facts, description: str, confirm: Confirm = lambda moves: None
    ) -> None:
        """Take the step. `confirm` is asked about a project's sync, whose moves only its tool tells."""
        if self._open is None:
            self._open = store.start(self._workspace.prefix, sites_of(self._environment), self._kept)
            self._open.manifest.steps += self._kept.manifest.steps if self._kept else []
        journal = self._open
        journal.manifest.steps.append(description)
        try:
            match step.action:
                case PackageChange() as change:
                    self._change_packages(change, facts, journal)
                case EditProject() as edit:
                    self._edit_project(edit, journal, confirm)
                case MakeLinks(links):
                    journal.make_links({link.path: link.target for link in links})
                case SetVariable() | RestoreActivation():
                    save_change(step.variable, self._environment, journal, hooks=not self._image)
                case ExtendHook():
                    pass  # the hook is all of it
                case AddHeaders() | CopyRuntime() as action:
                    journal.write_files(files_of(action, self._workspace.prefix))
                case KeepImportable() as keep:
                    journal.write_files({Path(keep.file): f"{keep.line}\n".encode()})
                case other:
                    raise NotImplementedError(other)
            if step.hook:
                self._add_to_hook(step.hook, journal)
        except StoppedError:
            raise
        except (RepairError, OSError) as error:
            raise StoppedError(Stopped("error", str(error), step)) from error

    def keep(self) -> None:
        if self._kept and self._open:
            self._kept.absorb(self._open)
        self._kept, self._open = self._kept or self._open, None

    def roll_back_to_kept(self) -> list[str]:
        """Returns the journal's notes on what it kept of the user's."""
        notes = self._restore(self._open)
        self._open = None
        return notes

    def roll_back(self) -> list[str]:
        notes = [*self.roll_back_to_kept(), *self._restore(self._kept)]
        self._kept = None
        return notes

    def commit(self) -> None:
        assert self._kept
        path = Path(saved_variables_path(self._workspace.prefix))
        if not self._image:
            self._kept.finish()
        elif self._kept.key(path) in self._kept.manifest.files:
            # They were saved only to be verified, and what the hook cannot make belongs in the Dockerfile.
            path.unlink()
            self._kept.put_back(str(path))

    def close(self) -> SavedRepair | None:
        """End the repair, after which there is no rolling back. Returns its journal; an image keeps none."""
        assert self._kept
        if self._image:
            self._kept.discard()
            return None
        store.prune(self._workspace.prefix)
        return store.summary(self._kept)

    def _add_to_hook(self, repairs: StartupHook, journal: Journal) -> None:
        hook = (read_hook(self._environment) or StartupHook()).merged(repairs)
        files = hook_files(self._environment, hook)
        journal.write_files({Path(path): text.encode("ascii") for path, text in files.items()})

    def _change_packages(self, change: PackageChange, facts: Facts, journal: Journal) -> None:
        backend = backend_for(change, self._environment, self._workspace, image=self._image)
        journal.protect(self._workspace.prefix / name for name in backend.BOOKKEEPING_FILES)
        refuse_overtaken(backend, journal)
        if moves := as_resolved(backend, facts):
            move_packages(backend, moves, journal)

    def _edit_project(self, edit: EditProject, journal: Journal, confirm: Confirm) -> None:
        project = self._environment.project
        assert project
        for file in edit.files:
            if Path(file.path).read_bytes() != file.old:
                raise RepairError(f"{file.path} was changed by someone else during the repair")
        journal.write_files({Path(file.path).resolve(): file.new for file in edit.files})
        change = PackageChange("conda" if edit.tool == "pixi" else "pip", "install", ())
        installed = ProjectSync.managed(on_disk(self._workspace, self._environment), change)
        backend = ProjectSync(change, self._environment, self._workspace, (), installed, True, project, edit)
        journal.protect(self._workspace.prefix / name for name in backend.BOOKKEEPING_FILES)
        moves = backend.resolve([], [])
        confirm(moves)
        move_packages(backend, moves, journal)

    def _restore(self, journal: Journal | None) -> list[str]:
        if journal is None:
            return []
        # First, since the disk may be full.
        self._workspace.clear()
        try:
            return restore(journal)
        except ConflictError as error:
            raise DoctorError(
                f"the repair failed, and taking it back would lose other work: {error}. "
                "The journal is kept: move those files away, then run `cudadoctor undo`."
            ) from error
        except OSError as error:
            raise DoctorError(
                f"the repair failed, and so did restoring the environment: {error}. "
                "The journal is kept: remove the cause, then run `cudadoctor undo`."
            ) from error
