"""The progress of a large download: a bar on a terminal, and else one line."""

from __future__ import annotations

import sys

from cudadoctor.model.repairs import Progress
from cudadoctor.report import terminal
from cudadoctor.report.plan import size_text


class DownloadBar:
    def __init__(self, first: Progress) -> None:
        from rich import progress as bars
        from rich.console import Console

        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.DownloadColumn(),
            bars.TransferSpeedColumn(),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        terminal.show([[(f"Downloading {first.detail} ({size_text(first.total)})", "dim")]], sys.stderr)
        self._task = self._bar.add_task("", total=first.total)
        self._bar.start()

    def moved_to(self, progress: Progress) -> DownloadBar | None:
        """The bar, or None once the download has ended."""
        self._bar.update(self._task, completed=progress.number)
        if progress.number < progress.total:
            return self
        if not self._bar.disable:
            self._bar.stop()
        return None
