"""A snapshot as JSON text."""

from __future__ import annotations

from cudadoctor.json_text import to_json
from cudadoctor.model.snapshot import KIND, SCHEMA, Snapshot
from cudadoctor.snapshots.redaction import Identity, redacted_snapshot


def snapshot_text(snapshot: Snapshot, identity: Identity | None = None) -> str:
    """ASCII only, so that no shell or mail program can recode it, and bytes that are no text survive."""
    from importlib.metadata import version

    content = redacted_snapshot(snapshot, identity or Identity.here())
    head = {"kind": KIND, "schema": SCHEMA, "cudadoctor": version("cudadoctor")}
    return to_json(head | content, indent=1) + "\n"
