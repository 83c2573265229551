import pytest

from cudadoctor.apply.activation.cmd import batch_scripts, runnable_by_powershell
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.model.facts.environment import VariableChange


def test_a_second_repair_replaces_the_block(tmp_path):
    script = tmp_path / "Scripts/activate.bat"
    script.parent.mkdir()
    script.write_bytes(b"@echo off\r\n")
    for value in ("first", "100%"):
        changes = [VariableChange("set", "CUDA_PATH", value)]
        script.write_bytes(dict(batch_scripts(tmp_path, "A", changes, conda=False))[script].encode())
    assert b"first" not in script.read_bytes()
    assert script.read_bytes().count(b'@set "CUDA_PATH=100%%"\r\n') == 1


def test_a_value_cannot_become_a_command(tmp_path):
    with pytest.raises(RepairError):
        list(batch_scripts(tmp_path, "A", [VariableChange("prepend", "PATH", 'a" & calc & "')], conda=True))


def test_powershell_gets_no_code_after_a_signature():
    signed = "one\r\n# SIG # Begin signature block\r\n# MII\r\n# SIG # End signature block\r\ntwo 'é'\n"
    assert runnable_by_powershell(signed) == "\ufeffone\r\ntwo 'é'\n"
