"""An object from a Python session has the same fingerprint in every session, and another after any edit."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import harness
from harness.registry.object_fingerprint import fingerprint_object
from harness.registry.objects import plugin_of_object

CELL = """
import dataclasses, enum, functools, typing
import numpy as np
import harness
from sklearn.base import BaseEstimator

WEIGHTS = np.arange(5000.0)
NAMES = {"a", "b", "c"}

class Side(enum.Enum):
    LEFT = 1

class Pair(typing.NamedTuple):
    one: int = 11

@functools.lru_cache
def cached():
    return 12

def helper(values, power=2):
    import json
    return [value**power * WEIGHTS[0] for value in values if value in NAMES] + [cached(), Side.LEFT, Pair()]

@dataclasses.dataclass
class Fitted(harness.Predictor):
    offset: float = 13.0

    def predict(self, connectomes):
        return helper(connectomes) + 14

class Inner(BaseEstimator):
    LIMIT = 15

    def fit(self, X, y):
        return super().__repr__() * 16

class Mine(harness.Model):
    alpha: float = 17.0

    @property
    def traits(self):
        return harness.Traits(independent=True)

    def fit(self, training):
        return Fitted(), Inner(), Mine, (lambda: 18)

value = Mine(alpha=19.0)
"""


def fingerprint(cell):
    exec(cell, names := {"__name__": "__main__"})
    return fingerprint_object(names["value"])[0]


@pytest.mark.parametrize(
    "edit",
    [
        *((str(number), "99") for number in range(11, 20)),
        ("power=2", "power=3"),
        ("LEFT = 1", "LEFT = 2"),
        ('"c"}', '"d"}'),
        ("independent=True", "independent=False"),
        ("np.arange(5000.0)", "np.where(np.arange(5000) == 2500, 0, np.arange(5000.0))"),
        ("value**power", "value*power"),
    ],
)
def test_any_edit_changes_the_fingerprint(edit):
    assert fingerprint(CELL) == fingerprint("\n\n# Moved down.\n" + CELL) != fingerprint(CELL.replace(*edit))


def test_the_fingerprint_is_the_same_in_another_session():
    script = CELL + "from harness.registry.object_fingerprint import *\nprint(fingerprint_object(value))"
    one, other = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert one == other
    assert "'json'" in one


def test_what_cannot_be_fingerprinted_is_never_found_again():
    assert fingerprint_object(lock := threading.Lock()) != fingerprint_object(lock)


def test_each_fit_gets_an_unfitted_copy_with_the_tables_options():
    fitted = make_pipeline(Ridge(alpha=3)).fit(np.eye(3), [1, 2, 3])
    plugin = plugin_of_object("models", fitted)
    assert not hasattr(plugin.make()[0], "coef_")
    assert (plugin.with_options({"ridge__alpha": 5}).make()[0].alpha, plugin.make()[0].alpha) == (5, 3)


def test_an_object_that_cannot_reach_a_worker_is_a_fault():
    class Locked:
        lock = threading.Lock()

    with pytest.raises(harness.InputError, match="this Locked cannot be copied to a worker"):
        plugin_of_object("models", Locked())
