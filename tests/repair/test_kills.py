import random
import signal

import pytest
from repair_harness import fingerprint, packages, variable
from repair_kills import count_points, kill_once, start

from cudadoctor.model.journal import UNFINISHED_REPAIRS


@pytest.fixture
def swap(indexes):
    return [
        packages("remove", "comm-cu11"),
        packages("install", "engine==1.0", moves=("engine",), index=indexes[1]),
        packages("remove", "blas", resolves="uncovered"),
        variable("drop", "LD_LIBRARY_PATH", "/old", resolves="uncovered"),
    ]


def broken(patient):
    patient.install("engine==1.0+cpu", "comm-cu11", "blas")
    patient.build_of("engine")
    return fingerprint(patient.prefix)


def test_a_doctor_killed_at_any_point_is_undone(uv_patient, swap):
    before = broken(uv_patient)
    total = count_points(uv_patient, swap)
    uv_patient.undo()
    for point in sorted({*random.Random(3).sample(range(1, total), 6), *range(total, total - 36, -5)}):
        doctor = start(uv_patient, swap, point=point)
        doctor.communicate()
        assert doctor.returncode == -signal.SIGKILL
        uv_patient.undo()
        assert fingerprint(uv_patient.prefix) == before, f"killed at change {point} of {total}"


def test_ctrl_c_around_the_commit_leaves_the_old_state_or_one_undo_from_it(uv_patient, swap):
    before = broken(uv_patient)
    total = count_points(uv_patient, swap)
    uv_patient.undo()
    for point in range(total, total - 12, -3):
        said = start(uv_patient, swap, point=point, by="SIGINT").communicate()[0]
        if not said.startswith("rolled-back"):
            uv_patient.undo()
        assert fingerprint(uv_patient.prefix) == before, f"interrupted at change {point} of {total}"


def test_a_killed_undo_can_be_run_again(uv_patient, swap):
    before = broken(uv_patient)
    uv_patient.fix(*swap)
    total = count_points(uv_patient, swap, "undo")
    for point in random.Random(4).sample(range(1, total), 4):
        uv_patient.fix(*swap)
        assert start(uv_patient, swap, "undo", point).communicate()[0] == ""
        uv_patient.undo()
        assert fingerprint(uv_patient.prefix) == before, f"killed at change {point} of {total}"


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_a_kill_while_the_installer_works_is_noticed_and_undone(patient, swap, seed):
    before = broken(patient)
    number = random.Random(seed).randrange(60, 90)
    gone, arrived = patient.site / "engine/cpu.py", patient.site / f"engine/part{number % 9}/file{number}.txt"
    reached = arrived.exists if seed else lambda: not gone.exists()
    # With the last seed the installer lives on, and `undo` has to wait for it.
    kill_once(start(patient, swap), reached, with_installer=seed < 3)
    assert list(patient.prefix.glob(UNFINISHED_REPAIRS))
    assert patient.undo().state == "restored"
    assert fingerprint(patient.prefix) == before


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_rolls_back_at_once(patient, swap, by):
    before = broken(patient)
    gone = patient.site / "engine/cpu.py"
    said = kill_once(start(patient, swap), lambda: not gone.exists(), with_installer=False, by=by)
    assert said.startswith("rolled-back")
    assert fingerprint(patient.prefix) == before


def test_the_next_fix_takes_an_interrupted_one_back_first(uv_patient, swap):
    before = broken(uv_patient)
    gone = uv_patient.site / "engine/cpu.py"
    kill_once(start(uv_patient, swap), lambda: not gone.exists(), with_installer=True)
    assert uv_patient.fix(*swap).state == "repaired"
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == before


def test_two_repairs_at_once_take_turns(uv_patient):
    before = broken(uv_patient)
    doctors = [start(uv_patient, [packages("reinstall", "engine==1.0+cpu")]) for _ in range(2)]
    assert [doctor.communicate()[0].split()[0] for doctor in doctors] == ["repaired", "repaired"]
    assert [uv_patient.undo().state for _ in doctors] == ["restored", "restored"]
    assert fingerprint(uv_patient.prefix) == before
