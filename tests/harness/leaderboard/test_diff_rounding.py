"""Another machine's rounding is the same data, and the smallest real change is not."""

import numpy as np
import pytest

from harness.interface.sketches import same_but_for_rounding, signed_weights, sketch_of
from harness.leaderboard.diff import diff

TABLES = '[models.krr]\n[benchmarks.b]\ntargets = "score"\nconfounds = "age"\nsplit = { folds = 2 }'


def rounded_otherwise(edges):
    directions = np.random.default_rng(1).choice(np.float32([-1, 1]), edges.shape)
    return np.nextafter(edges, directions)


def with_one_edge_changed(edges):
    changed = edges.copy()
    changed[17, 5] += 0.001
    return changed


@pytest.mark.parametrize("views", ["", "views = { first = {} }"], ids=["no views", "views"])
def test_only_rounding_leaves_two_runs_comparable(study, views):
    def compared(edges=None, table=None):
        study.save(edges, table)
        study.bench(out=study.folder / "new", jobs=1)
        return diff(study.results, study.folder / "new", tolerance=0)

    study.write(TABLES, dataset=views).bench(jobs=1)
    rounded = compared(rounded_otherwise(study.edges))
    assert (rounded.status, "1 score did not change" in rounded.markdown) == (0, True)
    assert compared(with_one_edge_changed(study.edges)).status == 2
    assert compared(table=study.table.assign(age=study.table.age + 0.001)).status == 2


def test_at_abides_size_a_sketch_ignores_rounding_and_notices_each_real_change():
    def sketch(values):
        return sketch_of(values @ signed_weights(values.shape[1]), float(np.linalg.norm(values)))

    edges = np.random.default_rng(0).uniform(0, 0.66, (871, 5995)).astype(np.float32)
    first = sketch(edges)
    assert same_but_for_rounding(first, sketch(rounded_otherwise(edges)))
    for other in with_one_edge_changed(edges), edges[[1, 0, *range(2, 871)]], edges[:, ::-1], 2 * edges:
        assert not same_but_for_rounding(first, sketch(other))


def test_a_run_without_a_sketch_is_the_same_as_no_other():
    assert not same_but_for_rounding((), sketch_of(np.zeros(5), 0.0))
