"""Judge each install's lock file. It may raise no error that the installed environment does not."""

import json
import subprocess

from benchmarks.regression.cases import plain_patient
from benchmarks.regression.store import PYTHON, UV, run


def extra_errors(store, command, target, install):
    """Return the family and subject of each error that only the lock gets.

    The environment is built only where the lock has an error.
    """
    words = ["check", "--build", "--format", "json", *target]
    extra = set()
    for lock in _conda_locks(store, install) if install.cuda else _uv_locks(store, install):
        judged = subprocess.run([*command, *words, "--lock", lock, "--python", PYTHON], capture_output=True)
        extra |= _errors(judged)
    if extra:
        extra -= _errors(plain_patient(store, install).run(*command, *words))
    return sorted(extra)


def _errors(done):
    findings = json.loads(done.stdout)["findings"]
    return {(finding["family"], finding["subject"]) for finding in findings if finding["severity"] == "error"}


def _uv_locks(store, install):
    """Write uv's own lock, which has the dependencies, and the two that it exports, which have less."""

    def build(folder):
        folder.mkdir()
        settings = {
            "environments": ["sys_platform == 'linux' and platform_machine == 'x86_64'"],
            "exclude-newer": f"{install.year}-12-25",
            "no-build": not install.sdist,
        }
        (folder / "pyproject.toml").write_text(
            f'[project]\nname = "sim"\nversion = "1"\nrequires-python = "=={PYTHON}.*"\n'
            f"dependencies = [{json.dumps(install.requirement)}]\n[tool.uv]\n"
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
        for name in ("pylock.toml", "requirements.txt"):
            run(UV, "export", "-q", "--directory", folder, "--no-annotate", "--output-file", name)

    folder = store.folder("locks", install.name, build)
    return [folder / name for name in ("uv.lock", "pylock.toml", "requirements.txt")]


def _conda_locks(store, install):
    def build(folder):
        words = ["create", "--dry-run", "--json", "-p", folder, "-c", "conda-forge", f"python={PYTHON}"]
        said = run("micromamba", *words, install.requirement, CONDA_OVERRIDE_CUDA=install.cuda)
        addresses = [package["url"] for package in json.loads(said)["actions"]["LINK"]]
        folder.mkdir()
        (folder / "explicit.txt").write_text("\n".join(["@EXPLICIT", *addresses]))

    return [store.folder("locks", install.name, build) / "explicit.txt"]
