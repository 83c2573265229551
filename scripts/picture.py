"""Draw docs/report.svg from a real report: `make docs`. The snapshot is of real wheels."""

import gzip
import io
import os
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

from cudadoctor.model.options import Options
from cudadoctor.report.diagnosis import diagnosis_lines
from cudadoctor.workflows import check as workflow

ROOT = Path(__file__).parent.parent
SNAPSHOT = ROOT / "tests/real_stacks/snapshots/torch-path-wins.json.gz"

if __name__ == "__main__":
    os.environ["COLUMNS"] = "96"
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        Path(file.name).write_bytes(gzip.decompress(SNAPSHOT.read_bytes()))
        started = time.monotonic()
        options = Options(snapshot=file.name, driver="550.54.14", gpu=("A100",))
        diagnosis = workflow.check(options)
    console = Console(record=True, width=96, file=io.StringIO())
    for line in diagnosis_lines(diagnosis, workflow.remedies(diagnosis), time.monotonic() - started, options):
        console.print(Text.assemble(*line))
    title = "cudadoctor check --from snapshot.json --driver 550.54.14 --gpu A100"
    console.save_svg(str(ROOT / "docs/report.svg"), title=title, unique_id="report")
