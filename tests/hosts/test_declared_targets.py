import pytest

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.host.target import parse_driver, parse_gpu
from cudadoctor.errors import DoctorError


@pytest.mark.parametrize(
    ("text", "architecture"),
    [
        ("Tesla V100-SXM2-16GB", "sm_70"),
        ("rtx2080ti", "sm_75"),
        ("RTX A6000", "sm_86"),
        ("RTX 6000 Ada", "sm_89"),
        ("Quadro RTX 6000", "sm_75"),
        ("Jetson Orin Nano", "sm_87"),
        ("Jetson Nano", "sm_53"),
        ("NVIDIA T550 Laptop GPU", "sm_75"),
        ("GH200", "sm_90"),
        ("12.0", "sm_120"),
        ("gfx90a:sramecc+:xnack-", "gfx90a"),
    ],
)
def test_gpus_as_people_write_them(text, architecture):
    assert parse_gpu(text, 0, load_cuda_tables("linux")).architecture == architecture


@pytest.mark.parametrize(
    "text", ["55", "53", "58.0", "cuda55", "20", "15", "00", "11.9", "12.40", "299", "5350"]
)
def test_a_number_that_is_no_driver_and_no_cuda_is_refused(text):
    with pytest.raises(DoctorError, match="is no driver"):
        parse_driver(text, load_cuda_tables("linux"))


@pytest.mark.parametrize("text", ["10.2", "11.8", "12.9", "13.9", "14.0", "cuda15.0"])
def test_a_cuda_that_exists_or_may_come_is_taken(text):
    assert parse_driver(text, load_cuda_tables("linux")).cuda == text.removeprefix("cuda")


@pytest.mark.parametrize(
    ("text", "cuda"), [("R535", "12.2"), ("561.17", "12.6"), ("cuda12.4", "12.4"), ("990.10", None)]
)
def test_drivers_as_people_write_them(text, cuda):
    assert parse_driver(text, load_cuda_tables("linux")).cuda == cuda


def test_an_unknown_gpu_is_refused_with_both_spellings():
    with pytest.raises(DoctorError, match=r"sm_89.*gfx90a"):
        parse_gpu("MI300X", 0, load_cuda_tables("linux"))
