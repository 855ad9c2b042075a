import pytest

from harness import InputError
from harness.spec.dotted_keys import set_options


def test_dotted_keys_reach_into_tables_and_lists_of_a_copy():
    options = {"params": {"alpha": 1, "tol": 2}, "layers": [8]}
    changed = set_options(options, {"params.alpha": 5, "layers.1": 3, "layers.0": 4, "new.0": 1})
    assert changed == {"params": {"alpha": 5, "tol": 2}, "layers": [4, 3], "new": [1]}
    assert options == {"params": {"alpha": 1, "tol": 2}, "layers": [8]}


def test_a_key_past_the_end_of_a_list_is_refused():
    with pytest.raises(InputError, match=r"layers\.2"):
        set_options({"layers": [8]}, {"layers.2": 1})
