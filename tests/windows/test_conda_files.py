import json
from pathlib import Path

from cudadoctor.apply.installers.conda import CondaBackend
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.model.actions import PackageChange
from cudadoctor.model.facts.environment import Environment


def test_a_noarch_packages_programs_are_journalled_in_scripts(tmp_path):
    package, prefix = tmp_path / "tool-1.0-0", tmp_path / "env"
    (package / "info").mkdir(parents=True)
    noarch = {"type": "python", "entry_points": ["tool = tool:main"]}
    (package / "info/link.json").write_text(json.dumps({"noarch": noarch}))
    (package / "info/paths.json").write_text(json.dumps({"paths": [{"_path": "python-scripts/old"}]}))
    sites = (str(prefix / "Lib/site-packages"),)
    environment = Environment(
        str(prefix), "", "3.12.1", "conda", "--env", "win32", "x86_64", site_packages=sites
    )
    backend = CondaBackend(
        PackageChange("conda", "install", ()), environment, Workspace(prefix, None), (), (), True
    )
    names = {Path(path).relative_to(prefix).as_posix() for path, _ in backend._destinations(package)}
    assert names == {
        "conda-meta/tool-1.0-0.json",
        "Scripts/old",
        "Scripts/tool.exe",
        "Scripts/tool-script.py",
    }
