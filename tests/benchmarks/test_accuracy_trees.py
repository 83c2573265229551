"""The comparison by which the accuracy benchmark calls a case restored, or left worse."""

import os
import shutil

import pytest

from benchmarks.accuracy.trees import Noted


def rewrite(path, text):
    path.unlink()
    path.write_text(text)


def relink(path, target):
    path.unlink()
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda copy: rewrite(copy / "shared", "old"), []),
        (lambda copy: rewrite(copy / "own", "old"), []),
        (lambda copy: (copy / "__pycache__").mkdir(), []),
        (lambda copy: (copy / ".cudadoctor").mkdir(), []),
        (lambda copy: rewrite(copy / "shared", "new"), ["shared"]),
        (lambda copy: (copy / "shared").write_text("longer"), ["shared"]),
        (lambda copy: (copy / "own").write_text("new"), ["own"]),
        (lambda copy: (copy / "own").chmod(0o700), ["own"]),
        (lambda copy: (copy / "shared").unlink(), ["shared"]),
        (lambda copy: relink(copy / "link", "shared"), ["link"]),
        (lambda copy: (copy / "folder").mkdir(), ["folder"]),
    ],
)
def test_only_contents_links_and_modes_count(tmp_path, change, expected):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.mkdir()
    (original / "shared").write_text("old")
    shutil.copytree(original, copy, copy_function=os.link)
    (copy / "own").write_text("old")
    (copy / "link").symlink_to("own")
    noted = Noted(copy, original)
    change(copy)
    assert noted.differences() == expected
