"""How long `check --lock` takes on a large uv.lock, beside a quick check of an installed torch."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from benchmarks.timing import DOCTOR, medians

TORCH = "torch==2.6.0"
SIZES = (500, 5000)
WHEELS = 20  # of each package
REQUIRES = 3


def entry(name, version, requires):
    digest = hashlib.sha256(name.encode()).hexdigest()
    edges = "".join(f'    {{ name = "{one}", marker = "sys_platform == \'linux\'" }},\n' for one in requires)
    wheels = "".join(
        f'    {{ url = "https://example.org/{digest}/{name}-{version}-cp3{n}-abi3-linux_x86_64.whl", '
        f'hash = "sha256:{digest}", size = 1000, upload-time = "2026-01-01T00:00:00Z" }},\n'
        for n in range(WHEELS)
    )
    source = '{ virtual = "." }' if name == "sim" else '{ registry = "https://example.org/simple" }'
    return (
        f'\n[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {source}\n'
        f"dependencies = [\n{edges}]\nwheels = [\n{wheels}]\n"
    )


def write_lock(path, size):
    names = [f"package-{number}" for number in range(size - 1)]
    entries = [entry("sim", "1", ["torch", names[0]]), entry(*TORCH.split("=="), [])]
    entries += [entry(name, "1.0", names[at + 1 : at + 1 + REQUIRES]) for at, name in enumerate(names)]
    path.write_text('version = 1\nrequires-python = ">=3.10"\n' + "".join(entries))
    return path


def main():
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "env")
        subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, prefix], check=True)
        subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", prefix, TORCH], check=True)
        quick = f"--quick on {TORCH}"
        commands = {quick: [DOCTOR, "check", "--build", "--quick", "--env", prefix]}
        for size in SIZES:
            lock = write_lock(Path(folder, f"{size}.lock"), size)
            commands[f"{size} packages, {lock.stat().st_size / 1e6:.0f} MB"] = [
                DOCTOR,
                "check",
                "--lock",
                lock,
            ]
        times = medians(commands, 7)
    for name, seconds in times.items():
        print(f"  {name:28}{seconds:6.2f} s{seconds / times[quick]:7.2f} ×")
