"""cudadoctor snapshot"""

from __future__ import annotations

from cudadoctor.cli.options import LIVE, with_options
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.snapshots import snapshot_text
from cudadoctor.workflows import snapshot as workflow


@with_options(LIVE)
def snapshot(options: Options, format: str) -> None:
    """Print the facts as JSON, for --from and diff. Names and credentials are hidden."""
    with terminal.progress() as progress:
        taken = workflow.snapshot(options, progress)
    terminal.write(snapshot_text(taken))
