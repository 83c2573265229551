import os

import pytest
from support.environments import doctor

from cudadoctor.cli.options import ALL
from cudadoctor.cli.settings import MAX_BYTES, resolve
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options

TABLE = '[tool.cudadoctor]\ndriver = "550"\ngpu = ["A100", "L4"]\nstrict = true\n'
STORED = Options(driver="550", gpu=("A100", "L4"), strict=True)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.upper().startswith("CUDADOCTOR_")]:
        monkeypatch.delenv(name)
    return tmp_path / "pyproject.toml"


def resolved(formats=("text", "json"), **typed):
    return resolve(dict.fromkeys((*ALL, "format")) | typed, formats)


def options(**typed):
    return resolved(**typed)[0]


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r\n"),
        "\n\n" + TABLE.replace("\n", "  \n\n").rstrip(),
        '[tool.CudaDoctor]\nDriver = 550\nGPU = "A100, L4"\nSTRICT = "Yes"',
        'tool.cudadoctor = {driver = 550, gpu = ["A100", "", " L4 "], strict = 1}',
    ],
    ids=["clean", "bom", "crlf", "blank-lines", "letter-case", "inline"],
)
def test_the_table_as_people_save_it(project, content):
    project.write_bytes(content.encode())
    assert options() == STORED


def test_a_timeout_from_each_source(project, monkeypatch):
    project.write_text("[tool.cudadoctor]\ntimeout = 60.0")
    assert options().timeout == 60
    monkeypatch.setenv("CUDADOCTOR_TIMEOUT", " 90s")
    assert (options().timeout, options(timeout="300").timeout) == (90, 300)


@pytest.mark.parametrize("text", ["0", "-5", "2.5", "5m", "", "9" * 5000])
def test_a_timeout_that_is_no_whole_number_of_seconds(text):
    with pytest.raises(DoctorError, match="--timeout must be whole seconds"):
        options(timeout=text)


@pytest.mark.parametrize(
    "variables",
    [
        {"CUDADOCTOR_DRIVER": "550", "CUDADOCTOR_GPU": "A100,L4", "CUDADOCTOR_STRICT": "1"},
        {"CUDADOCTOR_DRIVER": "550\r", "CUDADOCTOR_GPU": " A100, L4,\r", "CUDADOCTOR_STRICT": "TRUE\r"},
        {"cudadoctor_driver": "550", "Cudadoctor_Gpu": "A100,L4", "CUDADOCTOR_strict": "on"},
    ],
    ids=["clean", "from-a-crlf-file", "letter-case"],
)
def test_variables_as_people_set_them(monkeypatch, variables):
    for name, value in (variables | {"CUDADOCTOR_ENV": "", "CUDADOCTOR_VERSION": "0.1.0"}).items():
        monkeypatch.setenv(name, value)
    assert options() == STORED


def test_a_number_keeps_its_last_zero(project):
    project.write_text("[tool.cudadoctor]\ndriver = 535.10\ngpu = [8.0, 12.0]")
    assert options() == Options(driver="535.10", gpu=("8.0", "12.0"))


def test_the_command_line_beats_a_variable_which_beats_the_table(project, monkeypatch):
    project.write_text(TABLE)
    monkeypatch.setenv("CUDADOCTOR_DRIVER", "570")
    monkeypatch.setenv("CUDADOCTOR_GPU", "H100")
    assert options(gpu=["T4"], strict=False) == Options(driver="570", gpu=("T4",))


def test_turning_build_off_sets_a_stored_target_aside(project, monkeypatch):
    project.write_text(TABLE)
    assert options(build=False) == Options(strict=True)
    monkeypatch.setenv("CUDADOCTOR_BUILD", "no")
    assert options() == Options(strict=True)
    assert options(gpu=["T4"]).gpu == ("T4",)


def test_paths_are_relative_to_the_nearest_project(project, monkeypatch):
    project.write_text('[tool.cudadoctor]\nenv = "venv"\nrules = "a::b, c.yaml"')
    (project.parent / "venv/deep").mkdir(parents=True)
    monkeypatch.chdir("venv/deep")
    assert options() == Options(str(project.parent / "venv"), rules=(str(project.parent / "a::b, c.yaml"),))


def test_a_stored_format_is_for_the_commands_that_have_it(monkeypatch):
    monkeypatch.setenv("CUDADOCTOR_FORMAT", "GitHub")
    assert resolved(("text", "github"))[1] == "github"
    assert resolved(("text", "json"))[1] == "text"
    with pytest.raises(DoctorError, match="no format 'github' here; choose from text, json"):
        resolved(format="github")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"[tool.cudadoctor]\ndrivr = 550", "drivr is not a setting; did you mean driver"),
        (b"[tool.cudadoctor]\ncolour = 1", "colour is not a setting; they are env, "),
        (b"[tool.cudadoctor]\nstrict = 'maybe'", "strict must be true or false"),
        (b"[tool.cudadoctor]\ndriver = [550]", "driver must be text"),
        (b"[tool.cudadoctor]\ngpu = [{a = 1}]", "gpu must be a list of texts"),
        (b"[tool.cudadoctor]\nformat = 'xml'", "format must be one of text, "),
        (b"[tool.cudadoctor]\ngpu = A100", "not valid TOML.*line 2"),
        (b"[tool]\ncudadoctor = 1", "must be a table"),
        (TABLE.encode("utf-16"), "not UTF-8"),
        (b"#" * (MAX_BYTES + 1), "larger than 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_named(project, content, complaint):
    project.write_bytes(content)
    with pytest.raises(DoctorError, match=f"pyproject.toml: .*{complaint}"):
        options()


def test_a_broken_project_that_does_not_mention_us_is_left_alone(project):
    project.write_bytes(b"[project\n\xff")
    assert options() == Options()


def test_a_deleted_folder_is_named(tmp_path):
    tmp_path.rmdir()
    with pytest.raises(DoctorError, match="current folder has been deleted"):
        options()


def test_a_misspelt_variable_stops_the_command():
    result = doctor("check", CUDADOCTOR_STRCT=1)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "cudadoctor: CUDADOCTOR_STRCT is not a setting; did you mean strict?\n"


def test_the_table_steers_a_check(project, torch_env, toolkit):
    project.write_text('[tool.cudadoctor]\nenv = "env"\ndriver = 470\nquick = true\nformat = "json"')
    assert doctor(cwd=project.parent, CUDA_HOME=toolkit).rules == ["driver-too-old"]
    assert doctor("--driver", "550", cwd=project.parent, CUDA_HOME=toolkit).returncode == 0


def test_a_project_cannot_redirect_a_download(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.cudadoctor]\nmirror = ["https://github.com=https://other"]'
    )
    monkeypatch.chdir(tmp_path)
    assert resolve({"mirror": None}, ())[0].mirror == ()
    monkeypatch.setenv("CUDADOCTOR_MIRROR", "https://github.com=https://own")
    assert resolve({"mirror": None}, ())[0].mirror == ("https://github.com=https://own",)
    with pytest.raises(DoctorError, match="two addresses"):
        resolve({"mirror": ["github.com"]}, ())
