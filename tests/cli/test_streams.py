"""Standard streams that are closed or full."""

import pytest
from support.environments import doctor


def redirected(redirection, *words, **variables):
    return doctor(*words, wrapper=["sh", "-c", f'exec "$@" {redirection}', "sh"], **variables)


@pytest.mark.parametrize(
    ("redirection", "words", "status", "complaint"),
    [
        (">/dev/full", ["--version"], 2, "cannot write to standard output: No space left on device"),
        (">/dev/full 2>&1", ["undo", "--help"], 2, ""),
        ("<&- >&- 2>&-", ["--version"], 0, ""),
        ("<&-", ["explain"], 2, "cannot read standard input: Bad file descriptor"),
    ],
)
def test_there_is_no_traceback(redirection, words, status, complaint):
    result = redirected(redirection, *words)
    assert (result.returncode, result.stderr) == (status, complaint and f"cudadoctor: {complaint}\n")


def test_a_repair_and_its_undo_outlive_their_output(torch_env, old_toolkit, toolkit):
    words = ("--env", torch_env.prefix, "--yes")
    variables = {"LD_LIBRARY_PATH": old_toolkit, "CUDA_HOME": toolkit}
    saved = torch_env.prefix / ".cudadoctor/variables.json"
    fixed = redirected("<&- >/dev/full 2>&1", "fix", "--build", "--quick", *words, **variables)
    assert fixed.returncode == 0 and saved.exists()
    undone = redirected(">/dev/full", "undo", *words)
    assert undone.returncode == 0 and "No space left" in undone.stderr and not saved.exists()


def test_a_code_page_gets_plain_marks(torch_env, old_toolkit):
    """As a file or a pipe has on Windows."""
    words = ("--env", torch_env.prefix, "--build", "--quick")
    report = doctor(*words, LD_LIBRARY_PATH=old_toolkit, PYTHONIOENCODING="cp1252").stdout
    assert report.isascii() and "\\u" not in report and "\nx torch" in report
