"""A full check of vLLM's environment, beside importing the same packages in one process."""

import json
import tempfile
from pathlib import Path

from benchmarks.regression.cases import plain_patient
from benchmarks.regression.cli import shared_options
from benchmarks.regression.installs import installs
from benchmarks.regression.store import Store, scratch
from benchmarks.timing import DOCTOR, footprint, medians

RUNS = 3
IMPORTS = """
import importlib, sys
for module in sys.argv[1:]:
    try:
        importlib.import_module(module)
    except Exception:
        pass
"""


def main(*arguments):
    store = Store(shared_options("big_stack").parse_args(arguments).work)
    patient = plain_patient(store, next(install for install in installs() if install.name == "vllm-2026"))
    packages = json.loads(patient.run(DOCTOR, "check", "--build", "--format", "json").stdout)["packages"]
    modules = [package["module"] for package in packages if package["examined"] == "imported"]
    commands = {
        "import": patient.command("python", "-c", IMPORTS, *modules),
        "check": patient.command(DOCTOR, "check", "--build"),
    }
    with tempfile.TemporaryDirectory() as folder:
        options = scratch(Path(folder))
        times = medians(commands, RUNS, **options)
        memory = footprint("check", "--build", wrapper=patient.command(), **options)
    print(f"vLLM: median of {RUNS}")
    print(f"  {f'import of {len(modules)} packages':24}{times['import']:6.2f} s")
    print(f"  {'check --build':24}{times['check']:6.2f} s{times['check'] / times['import']:7.2f} ×")
    print("  check --build:", memory)
