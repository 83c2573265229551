"""Every kind of lock file gives the same verdict, however it was saved."""

import pytest
from lock_files import CUDA_13_TORCH, judge, uv, uv_lock, written
from support.environments import doctor


def assert_needs_a_newer_driver(file):
    old = judge(file, "--driver", "535")
    assert (old.returncode, old.rules) == (1, ["driver-too-old"])
    (finding,) = old.roots
    assert finding["file"] == str(file)
    assert "torch" in file.read_text().split("\n")[finding["line"] - 1].lower()
    new = judge(file, "--driver", "580", "--gpu", "H100")
    assert (new.returncode, new.rules) == (0, [])
    assert "unknown" in new.note("lock-only")


@pytest.mark.parametrize("name", CUDA_13_TORCH)
def test_a_build_that_the_driver_cannot_run(name, tmp_path):
    assert_needs_a_newer_driver(written(tmp_path, CUDA_13_TORCH[name], name))


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml", "requirements.txt"])
def test_what_uv_writes(name, index, tmp_path):
    uv_lock(tmp_path, index, 'dependencies = ["torch"]\n')
    if name != "uv.lock":
        uv(tmp_path, index, "export", "--output-file", name)
    assert_needs_a_newer_driver(tmp_path / name)


@pytest.mark.parametrize("name", CUDA_13_TORCH)
def test_as_windows_saves_it(name, tmp_path):
    file = written(tmp_path, CUDA_13_TORCH[name], name)
    clean = judge(file, "--driver", "535").json
    for encoding in ("utf-16", "utf-8-sig"):
        file.write_text(CUDA_13_TORCH[name], encoding, newline="\r\n")
        assert judge(file, "--driver", "535").json == clean


def test_an_included_file_is_annotated_and_a_circle_ends(tmp_path):
    written(tmp_path, "-r requirements.txt\n\ntorch==2.5.1+cpu\n", "base.txt")
    written(tmp_path, "-r base.txt\n")
    said = doctor("check", "--lock", "requirements.txt", "--format", "github", cwd=tmp_path).stdout
    assert "\n::error file=base.txt,line=3," in said


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("uv.lock", 'version = 2\nrequires-python = ">=3.10"\n[[package]]\n', "format version 2"),
        ("pylock.toml", 'lock-version = "2.0"\n', "format version 2.0"),
        ("poetry.lock", '[metadata]\nlock-version = "3.0"\ncontent-hash = ""\n', "format version 3.0"),
        ("pdm.lock", '[metadata]\nlock_version = "5.0"\n', "format version 5.0"),
        ("pixi.lock", "version: 8\nenvironments: {}\n", "format version 8"),
        ("conda-lock.yml", "version: 2\npackage: []\n", "format version 2"),
        ("requirements.txt", "torch==2.5.1+cpu\ntorch==2.5.1+cu124\n", "Remove one of the two"),
        ("uv.lock", "version = 1\n[[package]]\nname = 3\n", "not as its format has it"),
        ("uv.lock", "version = 1\n[[package]]\n<<<<<<< HEAD\n", "not valid TOML"),
        ("pixi.lock", "environments: [\n", "not valid YAML"),
        ("pixi.lock", "a: &a [1]\nenvironments: *a\n", "no alias"),
        ("pyproject.toml", '[project]\nname = "sim"\n', "cudadoctor resolve -r"),
        ("requirements.txt", "torch\nnumpy>=2\n", "cudadoctor resolve -r"),
        ("environment.yml", "dependencies:\n  - python=3.12\n  - pytorch\n", "cudadoctor resolve -r"),
        ("requirements.txt", "-r gone.txt\n", "gone.txt: No such file"),
        ("requirements.txt", "-r https://example.org/base.txt\n", "includes an address"),
        ("notes.txt", "Dear reader, this is a letter.\n", "no lock of a known kind"),
        ("picture.png", "\x89PNG\r\n\x1a\n\0\0", "no lock of a known kind"),
    ],
)
def test_bad_input_is_refused_by_its_cause(name, text, message, tmp_path):
    result = judge(written(tmp_path, text, name))
    assert (result.returncode, list(result.json)) == (2, ["schema", "error"])
    assert message in " ".join(result.stderr.split()) and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pixi.lock", ["--platform", "win-64"], "is locked for linux-64"),
        ("old-poetry.lock", ["--python", "3.10"], "and not for 3.10"),
        ("requirements.txt", ["--python", "three"], "write 3.12"),
        ("requirements.txt", ["--platform", "amiga"], "linux-aarch64"),
    ],
)
def test_a_target_that_the_lock_does_not_serve(name, options, message, tmp_path):
    result = judge(written(tmp_path, CUDA_13_TORCH[name], name), *options)
    assert result.returncode == 2 and message in " ".join(result.stderr.split())
