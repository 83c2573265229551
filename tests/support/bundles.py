"""What scripts/bundle.py builds, once for a run of the tests."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/bundle.py"


@cache
def built(what, *options):
    folder = tempfile.mkdtemp(prefix="cudadoctor-test-")
    atexit.register(shutil.rmtree, folder)
    output = Path(folder, "cudadoctor.kit" if what == "kit" else "cudadoctor.pyz")
    subprocess.run([sys.executable, SCRIPT, what, output, *options], check=True)
    return output
