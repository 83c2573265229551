"""What pyproject.toml cannot say: which packages there are, and a step that parses the built-in YAML."""

import json
import zlib
from pathlib import Path

import yaml
from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithParsedRules(build_py):
    """Writes the parsed.json that catalog/ reads in place of the YAML.

    It stays because a quick check runs 1.7 times the instructions without it (callgrind).
    """

    def run(self):
        super().run()
        contents = [path.read_bytes() for path in sorted(Path("rules").glob("*/*.yaml"))]
        parsed = {zlib.crc32(content): yaml.load(content, yaml.CBaseLoader) for content in contents}
        folder = Path("rules") if self.editable_mode else Path(self.build_lib, "cudadoctor", "rules")
        (folder / "parsed.json").write_text(json.dumps(parsed))


setup(
    # The search of pyproject.toml cannot add rules/, whose folder lies outside its parent package.
    packages=[*find_packages(include=["cudadoctor", "cudadoctor.*"]), "cudadoctor.rules"],
    cmdclass={"build_py": BuildWithParsedRules},
)
