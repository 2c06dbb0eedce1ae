import json
import os
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from glow.cli import app
from glow.errors import GlowError


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def data(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GLOW_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def glow(tmp_path, monkeypatch):
    """Runs a command in an empty workspace, and in this process, so that the embedder loads once for all tests."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        try:
            result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        except GlowError as error:
            return Result(1, "", str(error))
        return Result(result.exit_code, result.stdout, result.stderr)

    return run
