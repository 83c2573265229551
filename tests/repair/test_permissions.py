"""Owners, groups and modes stay as the environment has them, whoever repairs it."""

import os
import stat
from contextlib import contextmanager

import pytest
from repair_harness import fingerprint, make_venv, packages, run, variable

NOBODY = 65534


@contextmanager
def umask(mask):
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def kinds_of_permission(prefix):
    """The folder of saved files is left out: it is closed to those who may not change the environment."""
    found = set()
    for at, folders, files in os.walk(prefix):
        folders[:] = [name for name in folders if name != "files"]
        for status in (os.lstat(os.path.join(at, name)) for name in (*folders, *files) if name != ".lock"):
            if not stat.S_ISLNK(status.st_mode):
                # uv lets everyone execute a script, whatever the umask.
                mode = status.st_mode & ~0o001 if stat.S_ISREG(status.st_mode) else status.st_mode
                found.add((stat.filemode(mode), status.st_uid, status.st_gid))
    return found


@pytest.mark.parametrize(
    ("installer", "theirs", "ours"), [("pip", 0o022, 0o077), ("uv", 0o022, 0o077), ("uv", 0o007, 0o022)]
)
def test_another_user_with_another_umask(installer, theirs, ours, tmp_path, indexes, monkeypatch):
    with umask(theirs), monkeypatch.context() as patch:
        patch.setenv("UV_NO_CACHE", "1")
        patient = make_venv(tmp_path / "env", installer)
        patient.install("engine==1.0+cpu")
    if os.geteuid() == 0:
        run("chown", "-hR", f"{NOBODY}:{NOBODY}", patient.prefix)
    before, kinds = fingerprint(patient.prefix), kinds_of_permission(patient.prefix)
    swap = packages("install", "engine==1.0", moves=("engine",), index=indexes[1])
    with umask(ours):
        assert patient.fix(swap, variable("set", "A", "1")).state == "repaired"
        assert kinds_of_permission(patient.prefix) == kinds
        assert patient.undo().state == "restored"
    assert fingerprint(patient.prefix) == before
    # The cache's files are still those of the user who made them.
    cached = {
        (path.stat().st_uid, path.stat().st_mode & ours) for path in tmp_path.glob("cache/**/file*.txt")
    }
    assert cached == ({(os.geteuid(), 0)} if installer == "uv" else set())


def test_files_that_already_fit_stay_links_into_the_cache(uv_patient, monkeypatch):
    monkeypatch.setenv("UV_LINK_MODE", "hardlink")
    uv_patient.install("comm-cu12")
    uv_patient.fix(packages("install", "blas"))
    assert (uv_patient.site / "vendor/blas/libblas.so").stat().st_nlink > 1


def test_undo_leaves_a_mode_that_the_user_has_set_since(uv_patient):
    uv_patient.install("comm-cu12")
    uv_patient.fix(packages("install", "blas"))
    uv_patient.site.chmod(0o750)
    uv_patient.undo()
    assert stat.S_IMODE(uv_patient.site.stat().st_mode) == 0o750
