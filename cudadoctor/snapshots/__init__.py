"""Facts as a file, to judge or compare on another machine. docs/snapshots.md gives the format."""

from cudadoctor.snapshots.reading import load_snapshot
from cudadoctor.snapshots.writing import snapshot_text

__all__ = ["load_snapshot", "snapshot_text"]
