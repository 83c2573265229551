"""Facts as a file, to judge or compare on another machine. docs/explain.md gives its keys.

A field that has its default is left out, and a reader skips those that it does not know. So the schema rises
only where an older reader would misread the file.
"""

from __future__ import annotations

from cudadoctor import __version__
from cudadoctor.json_text import to_json
from cudadoctor.model.survey import KIND, SCHEMA, Snapshot
from cudadoctor.snapshots.reading import load_snapshot
from cudadoctor.snapshots.redaction import Identity, redacted_snapshot

__all__ = ["load_snapshot", "snapshot_text"]


def snapshot_text(snapshot: Snapshot, identity: Identity | None = None) -> str:
    """Return the JSON in ASCII, so that no shell can recode it and bytes that are no text survive."""
    content = redacted_snapshot(snapshot, identity or Identity.here())
    head = {"kind": KIND, "schema": SCHEMA, "cudadoctor": __version__}
    return to_json(head | content, indent=1) + "\n"
