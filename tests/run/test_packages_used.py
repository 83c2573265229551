"""A watched program has used a package only where it ran that package's own files."""

import pytest


@pytest.fixture
def damaged_torch(torch_env):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    return torch_env


def test_a_folder_that_is_only_named_like_a_package_is_not_it(run, damaged_torch, tmp_path):
    script = tmp_path / "my-packages/torch/job.py"
    script.parent.mkdir(parents=True)
    script.write_text("{}['rate']")
    status, _, said = run("python", str(script))
    assert status == 1 and "[damaged-package]" not in said


def test_a_package_whose_folder_is_a_link_counts_where_its_import_failed(run, damaged_torch, tmp_path):
    (damaged_torch.site / "torch").rename(damaged_torch.site / "kept")
    (damaged_torch.site / "torch").symlink_to("kept")
    assert "[damaged-package]" in run("python", "-c", "import torch")[2]
