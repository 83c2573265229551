"""All the steps of one repair, kept or taken back together."""

from __future__ import annotations

from cudadoctor.apply.activation.hooks import save_change, saved_list
from cudadoctor.apply.installers.change import backend_for, move_packages
from cudadoctor.apply.installers.constraints import resolve_minimal, unplanned
from cudadoctor.apply.journal import store
from cudadoctor.apply.journal.record import CONDA_HISTORY
from cudadoctor.apply.journal.restore import restore
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.apply.verify import mends_error
from cudadoctor.errors import DoctorError
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.journal import SavedRepair, VersionChange
from cudadoctor.model.plans import PackageChange, Plan, Step
from cudadoctor.model.repairs import Listener


class Transaction:
    def __init__(
        self, workspace: Workspace, environment: Environment, listener: Listener, *, image: bool
    ) -> None:
        self._workspace = workspace
        self._environment = environment
        self._listener = listener
        self._image = image
        # Work goes into `_journal`. What is verified stays in `_kept`, and the rest gets a second journal.
        self._kept = self._journal = store.start(workspace.prefix, sites_of(environment))

    @property
    def moves(self) -> tuple[VersionChange, ...]:
        return tuple(self._kept.manifest.moves)

    def apply(self, plan: Plan, diagnosis: Diagnosis) -> None:
        for number, step in enumerate(plan.automatic, start=1):
            description = without_credentials(step.description)
            self._listener.progress(f"[{number}/{len(plan.automatic)}] {description}")
            self._journal.manifest.steps.append(description)
            try:
                self._take(step, diagnosis)
            except (RepairError, OSError) as error:
                raise RepairError(f"This step failed: {description}\n{error}") from error

    def _take(self, step: Step, diagnosis: Diagnosis) -> None:
        if step.packages:
            self._change_packages(step, step.packages, diagnosis)
        if step.variable:
            save_change(step.variable, self._environment, self._journal, hooks=not self._image)

    def _change_packages(self, step: Step, change: PackageChange, diagnosis: Diagnosis) -> None:
        backend = backend_for(change, self._environment, self._workspace, image=self._image)
        # Even a dry run of uv leaves its lock file.
        self._journal.protect(
            [self._workspace.prefix / (CONDA_HISTORY if change.manager == "conda" else ".lock")]
        )
        try:
            moves = resolve_minimal(backend, diagnosis.facts)
            if others := unplanned(backend, moves):
                self._require_consent(step, others, diagnosis)
            if moves:
                move_packages(backend, moves, self._journal)
        finally:
            self._journal.adopt_newcomers()

    def _require_consent(self, step: Step, moves: tuple[VersionChange, ...], diagnosis: Diagnosis) -> None:
        names = ", ".join(f"{move.name} {move.old} to {move.new or 'nothing'}" for move in moves)
        if not mends_error(step, diagnosis):
            raise RepairError(
                f"the repair needs to move {names}, and a warning is no reason to move a package"
            )
        if not self._listener.approves_moves(step, moves):
            raise RepairError(f"the repair needs to move {names}, which you declined")

    def keep_so_far(self) -> None:
        if self._journal is not self._kept:
            self._kept.absorb(self._journal)
        self._journal = store.start(self._workspace.prefix, sites_of(self._environment))
        self._journal.manifest.steps += self._kept.manifest.steps

    def roll_back_to_kept(self) -> None:
        # First, since the disk may be full.
        self._workspace.clear()
        restore(self._journal)
        self._journal = self._kept

    def commit(self) -> None:
        if self._image:
            self._forget_variables()
        else:
            self._kept.finish()

    def close(self) -> SavedRepair | None:
        """After this there is no rolling back: an image keeps no journal."""
        if self._image:
            self._kept.discard()
            return None
        store.prune(self._workspace.prefix)
        return store.summary(self._kept)

    def _forget_variables(self) -> None:
        """They were saved only to be verified, and belong in the Dockerfile."""
        path = saved_list(self._workspace.prefix)
        if self._kept.key(path) in self._kept.manifest.files:
            path.unlink()
            self._kept.put_back(str(path))

    def roll_back(self) -> None:
        try:
            if self._journal is not self._kept:
                self.roll_back_to_kept()
            self._workspace.clear()
            restore(self._kept)
        except OSError as error:
            advice = "The journal is kept: remove the cause, then run `cudadoctor undo`."
            raise DoctorError(
                f"the repair failed, and so did restoring the environment: {error}. {advice}"
            ) from error
