"""What a check says of a repair that has not taken effect."""

import pytest
from support.environments import doctor


@pytest.fixture
def repaired(torch_env, old_toolkit, no_host_toolkit, toolkit, tmp_path):
    """The repair dropped the old toolkit from LD_LIBRARY_PATH."""
    words = ("--yes", "--build", "--quick", "--env", torch_env.prefix)
    result = doctor("fix", *words, HOME=tmp_path, CUDA_HOME=toolkit, LD_LIBRARY_PATH=old_toolkit)
    assert result.returncode == 0, result.stdout + result.stderr
    return torch_env


def test_a_shell_that_still_has_the_old_variable(repaired, old_toolkit):
    result = repaired.quick(VIRTUAL_ENV=repaired.prefix, LD_LIBRARY_PATH=old_toolkit)
    assert (result.returncode, result.rules) == (0, ["repair-pending"])
    assert "LD_LIBRARY_PATH awaits a new activation" in result.words
    assert repaired.quick(VIRTUAL_ENV=repaired.prefix).rules == []


def test_a_journal_that_was_never_closed(repaired):
    journal = repaired.prefix / ".cudadoctor/journal/1"
    (journal / "finished.json").rename(journal / "unfinished.json")
    result = repaired.quick()
    assert (result.returncode, result.rules) == (1, ["repair-unfinished"])
    assert "interrupted" in result.words
