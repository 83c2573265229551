import pytest

from cudadoctor.apply.journal.conda_history import moved_along, own_entries
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.journal import SCHEMA, Manifest

OLD = "==> 2026-01-01 00:00:00 <==\n# cmd: create\n"
OURS = "==> 2026-02-01 00:00:00 <==\n+conda-forge/linux-64::cuda-nvrtc-12.9-0\n"
MANIFEST = Manifest(
    SCHEMA,
    "",
    [],
    ["conda-meta/numbers-1.0-0.json"],
    moves=[VersionChange("conda", "cuda-nvrtc", None, "12.9 0")],
)


def history(folder, added):
    (folder / "saved").write_text(OLD)
    (folder / "history").write_text(OLD + added)
    return str(folder / "history"), str(folder / "saved"), MANIFEST


@pytest.mark.parametrize(
    "lines",
    [
        "+conda-forge/noarch::numbers-1.0-0\n",
        "-https://example.org/conda-forge/noarch::numbers-1.0-0\n+conda-forge/noarch::numbers-1.0-0\n",
        "-conda-forge/noarch::gone-long-ago-1.0-0\n",
    ],
)
def test_a_line_that_only_brings_the_history_up_to_date_is_no_move(tmp_path, lines):
    files = history(tmp_path, OURS + lines)
    assert moved_along(*files) == set()
    assert own_entries(*files) == OURS + lines


def test_a_package_that_moved_in_the_same_run_is_named(tmp_path):
    lines = "-conda-forge/noarch::numbers-1.0-0\n+conda-forge/noarch::numbers-2.0-0\n"
    assert moved_along(*history(tmp_path, OURS + lines)) == {"numbers"}


def test_entries_of_another_installer_are_not_ours(tmp_path):
    theirs = (
        "==> 2026-03-01 00:00:00 <==\n+local::own-1.0-0\n==> 2026-03-02 00:00:00 <==\n-local::own-1.0-0\n"
    )
    files = history(tmp_path, OURS + theirs)
    assert (own_entries(*files), moved_along(*files)) == (OURS, set())
