import re
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from harness import Connectomes, InnerSplit, Target, Training

PAGE = Path(__file__).parents[4] / "docs" / "own-network.md"


@pytest.fixture
def needs_torch():
    if find_spec("torch") is None:
        pytest.skip('PyTorch is not installed: run `pip install ".[torch]"`')


@pytest.fixture(params=["torch", "keras"])
def library(request):
    if request.param == "torch":
        request.getfixturevalue("needs_torch")
    return request.param


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module into the working folder, where it can be imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write(name, text):
        (file := tmp_path / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture(scope="session")
def page():
    """The examples of the page, by language."""
    text = PAGE.read_text("utf-8")
    return {one: re.findall(rf"^```{one}\n(.*?)^```", text, re.DOTALL | re.MULTILINE) for one in ("python", "toml")}


@pytest.fixture(scope="session")
def training():
    """49 subjects of 5 regions, with series of unequal lengths, and a target of each kind with gaps."""
    generator = np.random.default_rng(0)
    edges = (0.3 + 0.2 * generator.standard_normal((49, 10))).astype(np.float32)
    lengths = generator.integers(8, 16, 49)
    series = [(5 + 2 * generator.standard_normal((length, 5))).astype(np.float32) for length in lengths]
    targets = Target("score"), Target("subtype", ("a", "b", "c"))
    values = np.column_stack([100 + 40 * (edges[:, 0] - edges[:, 1]), edges[:, 3:6].argmax(axis=1)])
    values[generator.random(values.shape) < 0.1] = np.nan
    rows = np.arange(49)
    split = InnerSplit(rows[:32], rows[32:])
    return Training(Connectomes.of(edges, timeseries=series), targets, values, (split,), rows, rows, seed=1)
