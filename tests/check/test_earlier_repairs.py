"""What a check says of a repair that has not taken effect."""

import pytest
from support.environments import doctor

LINKER = "libnvJitLink.so.12"


@pytest.fixture
def repaired(torch_env, old_toolkit, no_host_toolkit, toolkit, tmp_path):
    """The repair dropped the old toolkit's library from LD_PRELOAD, which only activation can do."""
    words = ("--yes", "--build", "--quick", "--env", torch_env.prefix)
    result = doctor("fix", *words, HOME=tmp_path, CUDA_HOME=toolkit, LD_PRELOAD=old_toolkit / LINKER)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "awaits a new activation" in result.stdout and "Repaired" not in result.stdout
    return torch_env


@pytest.mark.parametrize("is_active", [True, False])
def test_a_shell_that_still_has_the_old_variable_has_the_error(repaired, old_toolkit, is_active):
    shell = {"VIRTUAL_ENV": repaired.prefix} if is_active else {}
    result = repaired.quick(LD_PRELOAD=old_toolkit / LINKER, **shell)
    assert (result.returncode, result.rules) == (1, ["repair-pending"])
    assert "LD_PRELOAD awaits a new activation" in result.words
    effects = [finding["rule"] for finding in result.json["findings"] if finding["caused_by"]]
    assert effects == ["library-shadowed"]
    assert repaired.quick(**shell).rules == []


def test_fix_says_what_waits_and_succeeds(repaired, old_toolkit, toolkit):
    words = ("--yes", "--build", "--quick", "--env", repaired.prefix)
    result = doctor("fix", *words, CUDA_HOME=toolkit, LD_PRELOAD=old_toolkit / LINKER)
    assert result.returncode == 0 and "awaits a new activation" in result.stdout


def test_a_repair_that_the_shell_can_do_without_is_no_error(repaired, old_toolkit):
    (old_toolkit / LINKER).unlink()
    assert repaired.quick(LD_PRELOAD=old_toolkit / LINKER).returncode == 0


def test_a_journal_that_was_never_closed(repaired):
    journal = repaired.prefix / ".cudadoctor/journal/1"
    (journal / "finished.json").rename(journal / "unfinished.json")
    result = repaired.quick()
    assert (result.returncode, result.rules) == (1, ["repair-unfinished"])
    assert "interrupted" in result.words
