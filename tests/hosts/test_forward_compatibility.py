"""An image's cuda-compat library, judged against a declared driver and GPU."""

import json

import pytest
from support.binaries import shared_library

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.options import Options
from cudadoctor.model.survey import Snapshot, Survey
from cudadoctor.snapshots import snapshot_text
from cudadoctor.workflows import check as workflow

NOTE = {"format": 1, "CUDA version": "12.4", "driver": [470, 535], "device": [1, 2]}


def add_compat(machine, folder="/usr/local/cuda/compat", version="550.54.15", note=NOTE):
    text = json.dumps(note if isinstance(note, str) else json.dumps(note))
    source = f'const char note[] __attribute__((section(".note.cuda.fwd_compatibility"))) = {text};'
    file = machine.root / folder.lstrip("/") / f"libcuda.so.{version}"
    shared_library(file, soname="libcuda.so.1", source=source)
    file.with_name("libcuda.so.1").symlink_to(file.name)
    return file.parent


@pytest.mark.parametrize(
    ("driver", "gpus", "runs"),
    [
        ("470", ["A100"], True),
        ("cuda11.4", ["sm_80"], True),
        ("510", ["A100"], False),
        ("470", ["RTX 3090"], False),
        ("470", ["A100", "sm_86"], False),
    ],
)
def test_it_serves_data_centre_gpus_on_the_drivers_that_it_names(machine, driver, gpus, runs):
    add_compat(machine)
    verdict = machine.check(driver=driver, gpu=tuple(gpus))
    if runs:
        assert verdict.rules == [] and "image-relies-on-compat" in verdict.notes
    else:
        assert verdict.is_only("driver-too-old", "for drivers 470 535")


def test_with_no_gpu_declared_it_is_only_named(machine):
    add_compat(machine)
    verdict = machine.check(driver="470")
    assert verdict.is_only("driver-too-old", "cuda/compat/libcuda.so.1")


def test_one_on_the_path_counts_wherever_it_lies(machine):
    folder = add_compat(machine, "/env/cuda-compat")
    assert machine.check(driver="470", gpu=("T4",)).rules == ["driver-too-old"]
    assert machine.check(driver="470", gpu=("T4",), LD_LIBRARY_PATH=folder).rules == []


@pytest.mark.parametrize("note", ["", '{"driver": "all"}'])
def test_with_no_usable_note_its_name_tells_its_cuda(machine, note):
    add_compat(machine, note=note)
    assert machine.check(driver="470", gpu=("T4",)).diagnosis.facts.driver.cuda == "12.4"


def test_one_that_is_older_than_the_driver_plays_no_part(machine):
    add_compat(machine, note=NOTE | {"driver": [570]})
    assert machine.check(driver="570", gpu=("T4",)).diagnosis.facts.driver.cuda == "12.8"


@pytest.mark.parametrize(("gpu", "cuda"), [("Orin", "13.2"), ("H100", "12.6")])
def test_orin_has_a_folder_of_its_own(machine, gpu, cuda):
    add_compat(machine, "/usr/local/cuda/compat_orin", "1.1", {"format": 1, "CUDA version": "13.2"})
    assert machine.check(driver="cuda12.6", gpu=(gpu,)).diagnosis.facts.driver.cuda == cuda


def test_a_snapshot_is_judged_against_another_target_likewise(machine, tmp_path):
    add_compat(machine)
    facts = machine.check(gpu=("RTX 3090",)).diagnosis.facts
    (tmp_path / "image.json").write_text(snapshot_text(Snapshot(facts, Survey())))
    options = Options(snapshot=str(tmp_path / "image.json"), driver="470", gpu=("A100",))
    assert workflow.check(options).errors == ()


@pytest.mark.parametrize(
    ("names", "are"),
    [
        (
            ["Tesla T4", "NVIDIA A10G", "A100-SXM4-80GB", "L40S", "H20-3e", "GH200 480GB", "B300 SXM6 AC"],
            True,
        ),
        (["v100", "NVIDIA RTX PRO 6000 Blackwell Server Edition"], True),
        (
            ["NVIDIA T600", "NVIDIA T550 Laptop GPU", "T400", "RTX A400", "NVIDIA GB10", "A800 40GB Active"],
            False,
        ),
    ],
)
def test_which_gpus_are_for_data_centres(names, are):
    tables = load_cuda_tables("linux").host
    assert {tables.are_data_centre([Gpu(0, name)]) for name in names} == {are}
