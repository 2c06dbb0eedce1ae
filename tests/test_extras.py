"""What GLoW does where a package is absent. `scripts/wheel` tries the real installs."""

import sys
from importlib import metadata

import numpy as np
import pytest
from serving import ASKS_HEAT, HEAT, REFUND, commit

from glow import GlowError
from glow.errors import require_extra
from glow.recall.descriptions import STOP_WORDS
from glow.recall.neighbours import Neighbours, partition

REQUIRES = [
    "numpy>=2",
    "sentence-transformers>=5; extra == 'embedders'",
    "uvloop>=0.22; (sys_platform != 'win32') and extra == 'large'",
    'faiss-cpu>=1; extra == "large"',
    "other; extra == 'larger'",
    "hdbscan>=0.8; extra == 'learn'",
    "mcp>=2; extra == 'mcp'",
]


@pytest.fixture
def without(monkeypatch):
    monkeypatch.setattr(metadata, "requires", lambda _: REQUIRES)
    return lambda *modules: [monkeypatch.setitem(sys.modules, module, None) for module in modules]


def test_the_command_names_the_packages_of_that_extra_alone(without):
    without("faiss")
    with pytest.raises(GlowError, match=r"skillglow\[large\]: run `.* install .*'uvloop>=0.22' 'faiss-cpu>=1'`"):
        partition(np.ones((5000, 8), dtype=np.float32))
    without("pip")
    with pytest.raises(GlowError, match="run `uv pip install --python "):
        require_extra("faiss", "large")


def test_an_install_without_that_extra_names_the_module(without):
    without("onnx")
    with pytest.raises(GlowError, match="the module onnx, which is missing"):
        require_extra("onnx", "multilingual")


def test_the_default_embedder_needs_no_torch_and_another_names_its_extra(without, glow, tmp_path, monkeypatch):
    without("sentence_transformers", "transformers", "torch", "faiss")
    commit(tmp_path, HEAT, REFUND)
    assert glow("doctor", "--json").data["ok"]
    assert glow("recall", ASKS_HEAT, "--json").data["name"] == "heat"
    monkeypatch.setenv("GLOW_EMBEDDER__NAME", "intfloat/e5-small-v2")
    assert "skillglow[embedders]" in glow("recall", ASKS_HEAT).err


def test_learning_names_its_extra_before_the_agent_runs(without, glow, tmp_path):
    without("hdbscan")
    glow("init")
    assert "skillglow[learn]" in glow("learn", "tasks.jsonl", "--agent", f"touch {tmp_path}/ran").err
    assert not (tmp_path / "ran").exists()


def test_mcp_names_its_extra(without, glow):
    without("mcp")
    assert "skillglow[mcp]" in glow("mcp").err


@pytest.mark.parametrize("count", [1, 7, 500])
def test_exact_search_is_the_same_without_faiss(without, count):
    vectors, queries = np.split(np.random.default_rng(0).normal(size=(105, 16)).astype(np.float32), [100])
    wanted = Neighbours(vectors, vectors[:0]).near(queries, count)
    without("faiss")
    assert np.array_equal(Neighbours(vectors, vectors[:0]).near(queries, count), wanted)


def test_the_stop_words_are_the_short_ones_of_scikit_learn():
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    assert set(STOP_WORDS.split()) == {word for word in ENGLISH_STOP_WORDS if len(word) < 5}
