"""What a fresh clone answers."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_readmes_python_gets_a_verified_prior_from_the_shipped_library(glow, tmp_path):
    shutil.copytree(ROOT / "library", tmp_path / "library")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[-1], names)
    assert "SELECT SUM(units)" in names["context"]
    assert [decision["verdict"] for decision in glow("log", "--json").data] == ["accepted"]
