"""Ask the real library whether it works."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.regression.store import BuildError

TAG = "cpython-311"
WORKS, BROKEN, NEEDS_GPU = "works", "broken", "needs a GPU"
NO_GPU = re.compile(
    r"CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice|no CUDA-capable device|No CUDA GPUs|You need a GPU"
)
PRELUDE = """\
import ctypes, pathlib, sys
def _libraries():
    return sorted({line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
def mapped(text):
    assert any(text in path for path in _libraries()), f"{text} is not loaded"
def load(pattern):
    found = list(pathlib.Path(sys.prefix, "lib/python3.11").rglob(pattern))
    assert found, f"there is no {pattern}"
    return ctypes.CDLL(str(found[0]))
"""
EPILOGUE = """
print("\\nLOADED", *_libraries(), flush=True)
__import__("os")._exit(0)
"""


def share_byte_code(prefix, pool):
    """Give the pool the environment's byte code, and the environment what it lacks of the pool's.

    The environments' sources are hard links, so an inode identifies one.
    """
    pool.mkdir(exist_ok=True)
    pooled = set(os.listdir(pool))
    folders = [str(prefix / "lib/python3.11/site-packages")]
    for folder in folders:
        cache = Path(folder, "__pycache__")
        present = set(os.listdir(cache)) if cache.is_dir() else set()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.name.endswith(".py"):
                key, name = str(entry.inode()), f"{entry.name[:-3]}.{TAG}.pyc"
                if name in present and key not in pooled:
                    with suppress(FileExistsError):
                        os.link(cache / name, pool / key)
                elif key in pooled and name not in present:
                    cache.mkdir(exist_ok=True)
                    os.link(pool / key, cache / name)


@dataclass(frozen=True)
class Verdict:
    outcome: str
    output: str
    loaded: list[str]


def verdict(store, name, install, make_patient):
    """Return the library's verdict, which is kept until the judge's script changes.

    The patient is made only if there is no verdict yet.
    """
    digest = hashlib.sha256(f"{_script(install)}{install.driver}".encode()).hexdigest()[:8]
    kept = store.path("verdicts", f"{name}.{digest}.json")
    if not kept.exists():
        kept.write_text(json.dumps(asdict(ask(store, install, make_patient())), indent=1))
    return Verdict(**json.loads(kept.read_text()))


def _script(install):
    return PRELUDE + install.judge + EPILOGUE


def ask(store, install, patient):
    # Triton and Warp read a kernel's source. Another case of this install may be reading it now.
    script, pool = store.path("judges", f"{install.name}.py"), store.root / "bytecode"
    if not script.exists() or script.read_text() != _script(install):
        script.write_text(_script(install))
    share_byte_code(patient.folder, pool)
    done = patient.run("python", "-P", script)
    share_byte_code(patient.folder, pool)
    if done.returncode == 124:
        raise BuildError(f"{script.name} ran out of time")
    printed, finished, loaded = done.stdout.partition("\nLOADED")
    outcome = WORKS if finished else NEEDS_GPU if NO_GPU.search(done.stderr[-1000:]) else BROKEN
    return Verdict(outcome, (printed + done.stderr)[-4000:], loaded.split())
