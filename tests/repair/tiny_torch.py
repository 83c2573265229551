"""An index with a tiny torch and a compiled add-on in several releases, and the commands that use it."""

import json
import subprocess
import sys

from support.binaries import shared_library
from support.environments import EXTENSION, doctor_here
from support.frameworks import TORCH_SOURCE
from support.indexes import publish

DOCTOR = [sys.executable, "-m", "cudadoctor"]
TORCHES = {"2.4.0": "2024-07-24", "2.5.1": "2024-10-29", "2.6.0": "2025-01-29", "2.8.0": "2025-08-06"}
# Each release of the add-on: the torch that it was compiled against, and its date.
KERNELS = {
    "0.1.0": ("2.4.0", "2024-08-01"),
    "0.2.0": ("2.5.1", "2024-11-05"),
    "0.2.1": ("2.5.1", "2024-12-10"),
    "0.3.0": ("2.6.0", "2025-02-05"),
    "0.4.0": ("2.8.0", "2025-08-20"),
    "0.5.0": ("2.8.0", "2025-09-20"),
}
LOADS_ITS_BINARY = "import ctypes, torch\nctypes.CDLL(__path__[0] + '/_C.so')\n"


class Index:
    def __init__(self, folder):
        self.folder, self.built = folder / "index", folder / "built"

    def fill(self, dated=True):
        for version, date in TORCHES.items():
            library = shared_library(self.built / "libc10.so", defines=[symbol(version)])
            module = shared_library(self.built / "module.so", links=[library], rpath="$ORIGIN/lib")
            files = {
                f"torch/_C{EXTENSION}": module.read_bytes(),
                "torch/__init__.py": TORCH_SOURCE,
                "torch/version.py": "cuda = '12.4'\nhip = None\n",
                "torch/lib/libc10.so": library.read_bytes(),
            }
            publish(self.folder, "torch", version, files, uploaded=dated and date)
        for version, (torch, date) in KERNELS.items():
            self.kernels(version, torch, uploaded=dated and date)

    def kernels(self, version, torch, requires=("torch",), more=None, name="kernels", **options):
        binary = shared_library(self.built / "_C.so", calls=[symbol(torch)], links=[self.built / "libc10.so"])
        files = {
            f"{name}/_C.so": binary.read_bytes(),
            f"{name}/__init__.py": f"{LOADS_ITS_BINARY}BUILD = {version!r}\n",
        }
        publish(self.folder, name, version, files | (more or {}), requires, **options)

    def withdraw(self, *versions):
        """They stay on the index, but fit no torch there."""
        for version in versions:
            self.kernels(version, "9.9.9", uploaded=KERNELS[version][1])


def symbol(torch):
    return f"_ZN3c104v{torch.replace('.', '')}Ev"


def use_index(address, monkeypatch):
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(name, address)


def doctor(*words, status=0, stdin=None):
    if stdin is None:
        result = doctor_here(*words)
    else:
        result = subprocess.run([*DOCTOR, *words], stdin=stdin, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def fix(*words, status=0):
    return json.loads(doctor("fix", "--build", "--quick", "--format", "json", *words, status=status).stdout)


def moves(document):
    return [(move["name"], move["old"], move["new"]) for move in document["moves"]]
