import random
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from repair_harness import Answers, RepairTarget, described, fingerprint, packages, run, variable
from repair_kills import count_points, kill_once, start
from repair_stories import Story
from support.indexes import OWN_PACKAGES, publish_conda

from cudadoctor.apply.copy import make_copy
from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.environment import Installer
from cudadoctor.model.options import Options
from cudadoctor.report.terminal import plain_text
from cudadoctor.report.undo import undo_lines

pytestmark = pytest.mark.tools
EVERY_CONDA = pytest.mark.parametrize("conda", ["micromamba", "mamba", "conda"], indirect=True)


def change(action, *specs, **more):
    return packages(action, *specs, manager="conda", **more)


SWAP = change("install", "engine=1.0=cuda*", moves=("engine",), cuda_override="12.4")


@pytest.fixture(scope="session")
def channel(tmp_path_factory):
    channel = tmp_path_factory.mktemp("channel")
    for version in ("12.9", "13.2"):
        publish_conda(channel, "cuda-version", version)
        publish_conda(channel, "nvrtc", version, depends=[f"cuda-version {version}.*"])
    for version in ("1.0", "2.0"):
        publish_conda(channel, "numbers", version)
    publish_conda(channel, "compiler", "1.0", depends=["numbers >=2"])
    for build, depends in (("cpu", []), ("cuda12", ["__cuda >=12", "nvrtc"])):
        files = {f"lib/engine/{build}/file{n}": build for n in range(300)} | {"lib/libengine.so": build}
        publish_conda(channel, "engine", "1.0", build, files, ["numbers", *depends])
    publish_conda(channel, "intruder", "1.0", files={"lib/libengine.so": "intruder"})
    for name in OWN_PACKAGES:
        publish_conda(channel, name, "1.0")
    script = '#!/bin/sh\necho made > "$PREFIX/share/made-by-script"\n'
    script += '[ ! -f "$PREFIX/etc/settings" ] || echo scripted >> "$PREFIX/etc/settings"\n'
    publish_conda(
        channel, "scripted", "1.0", files={"bin/.scripted-post-link.sh": script, "share/scripted": ""}
    )
    return channel.as_uri()


@pytest.fixture
def conda(request, tmp_path, channel, monkeypatch):
    """The user's settings name no channel: only the environment knows its own."""
    name = getattr(request, "param", "micromamba")
    program = shutil.which(name) if name == "micromamba" else str(request.getfixturevalue("tools") / name)
    empty = tmp_path / "empty-channel"
    publish_conda(empty, "unrelated", "1.0")
    monkeypatch.setenv("CONDA_CHANNELS", empty.as_uri())
    monkeypatch.setenv("CONDA_NUMBER_CHANNEL_NOTICES", "0")
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    prefix = tmp_path / "énv"
    run(
        program,
        "create",
        "--yes",
        "-p",
        prefix,
        "-c",
        channel,
        "engine=1.0=cpu",
        "numbers=1.0",
        "cuda-version=12.9",
    )
    # As in an environment made from a lock file, nothing holds the versions but the repair itself.
    (prefix / "conda-meta/history").write_text("==> 2026-01-01 00:00:00 <==\n# cmd: create\n")
    return RepairTarget(described(prefix, "conda", conda=Installer(name, (program,)), channels=(channel,)))


def test_a_rehearsed_link_script_writes_only_in_the_copy(conda, tmp_path):
    script = f"""#!/bin/sh
        for file in "$PREFIX/share/numbers" "$PREFIX/share/editor" {conda.prefix}/share/numbers ~/.bashrc; do
            echo edited >> "$file" || true
        done
    """
    files = {"bin/.editor-post-link.sh": script, "share/editor": "as it was"}
    publish_conda(tmp_path / "more", "editor", "1.0", files=files)
    before = fingerprint(conda.prefix)
    with lock_environment(conda.prefix, print) as workspace, workspace.large_scratch() as folder:
        copy = make_copy(str(conda.prefix), folder / "env", only_binaries=True)
        words = ["install", "--yes", "-p", str(copy.prefix), "-c", (tmp_path / "more").as_uri(), "editor"]
        trial = workspace.for_trial(conda.environment, folder)
        trial.run("conda", [*conda.environment.conda.command, *words], {})
        assert (copy.prefix / "share/numbers").read_text().endswith("edited\n")
    assert (fingerprint(conda.prefix), (tmp_path / "home/.bashrc").exists()) == (before, False)
    assert [path.read_text() for path in (tmp_path / "cache").rglob("share/editor")] == ["as it was"]


def test_a_rehearsed_link_script_edits_no_large_binary_of_the_environment(conda, tmp_path, monkeypatch):
    files = {"bin/.patcher-post-link.sh": '#!/bin/sh\necho patched >> "$PREFIX/lib/libbig.so"\n'}
    publish_conda(tmp_path / "more", "patcher", "1.0", files=files)
    library = conda.prefix / "lib/libbig.so"
    library.write_bytes(b"\x7fELF" + bytes(1 << 20))
    before = fingerprint(conda.prefix)
    (tmp_path / "trial").mkdir()
    copy = make_copy(str(conda.prefix), tmp_path / "trial/env", only_binaries=True).prefix
    channels = (*conda.environment.channels, (tmp_path / "more").as_uri())

    @contextmanager
    def trial(*arguments):
        with lock_environment(*arguments) as workspace:
            yield workspace.for_trial(conda.environment, copy.parent)

    monkeypatch.setattr("repair_harness.lock_environment", trial)
    target = RepairTarget(described(copy, "conda", conda=conda.environment.conda, channels=channels))
    assert target.fix(change("install", "patcher")).state == "repaired"
    assert (copy / "lib/libbig.so").read_bytes().endswith(b"patched\n")
    assert fingerprint(conda.prefix) == before


@EVERY_CONDA
def test_a_cpu_build_is_swapped_within_the_environments_cuda_version(conda):
    before = fingerprint(conda.prefix)
    answers = Answers()
    outcome = conda.fix(SWAP, answers=answers)
    assert outcome.state == "repaired", outcome.reason
    assert conda.versions() == {
        "engine": "1.0 cuda12",
        "numbers": "1.0 0",
        "cuda-version": "12.9 0",
        "nvrtc": "12.9 0",
    }
    assert not answers.asked_moves
    assert conda.undo().state == "restored"
    assert fingerprint(conda.prefix) == before


@EVERY_CONDA
def test_remove_and_reinstall(conda):
    assert conda.fix(change("install", "intruder")).state == "repaired"
    before = fingerprint(conda.prefix)
    outcome = conda.fix(change("remove", "intruder"), change("reinstall", "engine=1.0=cpu"))
    assert outcome.state == "repaired", outcome.reason
    assert (conda.prefix / "lib/libengine.so").read_text() == "cpu"
    conda.undo()
    assert fingerprint(conda.prefix) == before


def test_what_is_left_of_pips_overwritten_copy_goes_with_the_package(conda, tmp_path):
    site = Path(conda.environment.site_packages[0])
    inside = site.relative_to(conda.prefix)

    def files(version, installer):
        record = f"arrays-{version}.dist-info"
        texts = {"arrays/__init__.py": version, f"arrays/only_{installer}.py": ""}
        texts |= {
            f"{record}/METADATA": f"Name: arrays\nVersion: {version}\n",
            f"{record}/INSTALLER": installer,
        }
        return texts | {f"{record}/RECORD": "".join(f"{name},,\n" for name in [*texts, f"{record}/RECORD"])}

    for name, text in files("1.0", "pip").items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    for version in ("1.5", "2.0"):
        own = {f"{inside}/{name}": text for name, text in files(version, "conda").items()}
        publish_conda(tmp_path / "more", "arrays", version, files=own)
    more = (tmp_path / "more").as_uri()
    run("micromamba", "install", "--yes", "-p", conda.prefix, "-c", more, "arrays=2.0")
    before = fingerprint(conda.prefix)
    outcome = conda.fix(change("install", "arrays=1.5", moves=("arrays",), index=more))
    assert outcome.state == "repaired", outcome.reason
    assert [path.name for path in site.glob("arrays-*")] == ["arrays-1.5.dist-info"]
    assert not (site / "arrays/only_pip.py").exists()
    conda.undo()
    assert fingerprint(conda.prefix) == before


@EVERY_CONDA
def test_it_says_so_when_another_package_has_to_move(conda):
    answers = Answers()
    assert conda.fix(change("install", "compiler"), answers=answers).state == "repaired"
    assert answers.asked_moves == [VersionChange("conda", "numbers", "1.0 0", "2.0 0")]


@EVERY_CONDA
def test_a_request_that_cannot_be_met_is_explained(conda):
    before = fingerprint(conda.prefix)
    outcome = conda.fix(change("install", "nvrtc"), change("install", "nowhere"))
    assert outcome.state == "unchanged" and "nowhere" in outcome.reason and '"success"' not in outcome.reason
    assert fingerprint(conda.prefix) == before


def test_a_link_scripts_edit_is_undone_and_the_file_that_it_made_is_named(conda):
    (conda.prefix / "etc").mkdir()
    for name in ("settings", "other"):
        (conda.prefix / "etc" / name).write_text("mine\n")
    before = fingerprint(conda.prefix)
    assert conda.fix(change("install", "scripted", "intruder")).state == "repaired"
    assert (conda.prefix / "etc/settings").read_text() == "mine\nscripted\n"
    (conda.prefix / "etc/other").write_text("edited since\n")
    outcome = conda.undo()
    said = [plain_text(line) for line in undo_lines(outcome, Options())]
    assert "as it was" not in said[0] and said[1].endswith("share/made-by-script.")
    assert (conda.prefix / "etc/other").read_text() == "edited since\n"
    (conda.prefix / "etc/other").write_text("mine\n")
    (conda.prefix / "share/made-by-script").unlink()
    assert fingerprint(conda.prefix) == before


def test_an_installer_that_fails_half_way(conda):
    (conda.prefix / "lib/engine/cuda12").write_text("a file where the new build needs a folder")
    before = fingerprint(conda.prefix)
    assert "failed with status" in conda.fix(SWAP).reason
    assert fingerprint(conda.prefix) == before


def test_undo_keeps_later_history(conda, channel):
    conda.fix(change("install", "nvrtc"))
    run("micromamba", "install", "--yes", "-p", conda.prefix, "-c", channel, "scripted")
    assert conda.undo().state == "restored"
    history = (conda.prefix / "conda-meta/history").read_text()
    assert "scripted" in history and "nvrtc" not in history
    assert "scripted" in conda.versions()


def test_a_second_repair_keeps_the_users_lines_in_a_hook(conda):
    conda.fix(variable("set", "FIRST", "1"))
    hook = conda.prefix / "etc/conda/activate.d/zz-cudadoctor.sh"
    hook.write_text(f"# above\n{hook.read_text()}# below\n")
    conda.fix(variable("set", "SECOND", "1"))
    above, *block, below = hook.read_text().splitlines()
    assert (above, below) == ("# above", "# below") and "SECOND" in "".join(block)
    conda.undo()
    conda.undo()
    assert hook.read_text() == "# above\n# below\n"


def test_an_image_keeps_no_cache(conda, tmp_path):
    assert conda.fix(change("install", "nvrtc"), image=True).state == "repaired"
    assert (conda.prefix / "share/nvrtc").read_text() == "12.9 0"
    assert not list((tmp_path / "cache").rglob("nvrtc*")) and not (conda.prefix / ".cudadoctor").exists()


def test_kills(conda):
    before, steps = fingerprint(conda.prefix), [SWAP, variable("set", "CUDA_HOME", "/opt/cuda")]
    total = count_points(conda, steps)
    conda.undo()
    for point in [*random.Random(5).sample(range(1, total), 4), *range(total - 11, total + 1)]:
        assert start(conda, steps, point=point).communicate()[0] == ""
        conda.undo()
        assert fingerprint(conda.prefix) == before, f"killed at change {point} of {total}"
    for number in random.Random(6).sample(range(300), 8):
        arrived = conda.prefix / f"lib/engine/cuda12/file{number}"
        kill_once(start(conda, steps), arrived.exists, with_installer=number % 4 > 0)
        assert conda.undo().state == "restored"
        assert fingerprint(conda.prefix) == before, f"killed at file {number}"


@pytest.mark.parametrize("seed", range(2))
def test_no_mix_of_repairs_kills_and_the_users_own_work_loses_a_file(conda, channel, seed):
    def install(name):
        run("micromamba", "install", "--yes", "-p", conda.prefix, "-c", channel, name)

    back = change("install", "engine=1.0=cpu", moves=("engine",))
    Story(conda, seed, [[SWAP], [back], [change("install", "nvrtc")]], install).play(20)
