from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness_plugins.datasets.abide import Abide
from harness_plugins.datasets.bids import Bids
from harness_plugins.datasets.files import Files
from harness_plugins.datasets.hcp import Hcp

SHARED = {"phenotypes": "people.csv", "id": "id", "encoding": "cp1252"}
MEASURE = {"measure": "partial", "volumes": 50}
SERIES = {"timeseries": "{subject}.csv", "regions": 7, "time_axis": "rows", "variable": "x", "subjects": "list.txt"}
STACK = {"connectomes": "a.npy", "edge_order": "tril", "scale": "fisher-z", "subject_axis": "last", "subjects": "a.txt"}


@pytest.mark.parametrize(
    ("plugin", "own", "view", "inherited"),
    [
        (Files, SHARED | SERIES | MEASURE, {"volumes": 20}, SHARED | SERIES | MEASURE),
        (Files, SHARED | SERIES | MEASURE, {"timeseries": "b{subject}.csv"}, SHARED | MEASURE),
        (Files, SHARED | SERIES | MEASURE, {"features": "b.csv"}, SHARED),
        (Files, SHARED | SERIES | MEASURE, {"connectomes": "{subject}.npy", "regions": 9}, SHARED),
        (Files, SHARED | STACK, {"connectomes": "b.npy"}, SHARED),
        (Hcp, {"root": ".", "dimension": 25, "correlation": "partial"}, {"features": "b.csv"}, {"root": "."}),
        (Hcp, {"dimension": 25, "correlation": "partial"}, {"dimension": 50}, {"correlation": "partial"}),
        (Bids, {"atlas": "AAL", "regions": 7} | MEASURE, {"features": "b.csv"}, {"atlas": "AAL"}),
        (Abide, {"root": "."} | MEASURE, {"atlas": "aal"}, {"root": "."} | MEASURE),
    ],
)
def test_what_a_view_inherits(plugin, own, view, inherited):
    assert plugin.options_of_view(own, view) == inherited | view


@pytest.mark.parametrize("view", [{"features": "f.csv"}, {"connectomes": "a.npy", "subjects": "other.txt"}])
def test_a_list_of_motion_keeps_following_the_datasets_subjects(load, truth, view):
    np.save("a.npy", truth.matrices[:2])
    for name, text in {"a.txt": "a\nb", "other.txt": "b\na", "fd.txt": "0.1\n0.2", "f.csv": "id,x\nb,1\na,2"}.items():
        Path(name).write_text(text)
    own = {"connectomes": "a.npy", "subjects": "a.txt", "motion": "fd.txt", "id": "id"}
    assert load("motion", **Files.options_of_view(own, view)).phenotypes.motion.to_dict() == {"a": 0.1, "b": 0.2}


def test_a_list_of_motion_never_follows_a_views_own_subjects():
    with pytest.raises(InputError, match="`motion_subjects`"):
        Hcp.options_of_view({"motion": "fd.txt"}, {"connectomes": "a.npy", "subjects": "a.txt"})
