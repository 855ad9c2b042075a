"""KRR against literal refits, which know nothing of the cohort beyond a kernel."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from harness import Connectomes, InnerSplit, InputError, Target, Training, Workload, missing_patterns
from harness_plugins.models.classes import best_threshold
from harness_plugins.models.krr import KRR, LAMBDAS, blocks, inverses
from harness_plugins.models.krr.bands import low_rank_bands
from harness_plugins.models.krr.blocks import Blocks, Layout
from harness_plugins.models.krr.inverses import Spectrum
from harness_plugins.models.krr.kernels import Kernel
from harness_plugins.models.krr.mixtures import Mixture, views_of
from harness_plugins.models.krr.nodes import interpolation_nodes
from harness_plugins.models.krr.predictor import KernelPredictor, Term
from harness_plugins.models.krr.problems import batches
from harness_plugins.models.krr.refits import Refits
from harness_plugins.models.krr.sharing import CohortWork, cohort_spectra, stored_inverses
from harness_plugins.models.krr.solvers import quicker_solvers
from tests.oracles.krr import nested_refits, refit, unit

FEW = (1e-5, 0.01, 0.4, 3.0, 1e6)
CORRELATION = (Kernel("correlation"),)


def cohort(subjects, regions, seed=0, targets=3, missing=0.0, degenerate=False):
    """Edges with a strong common pattern and a few factors, as real ones have; targets; and unequal folds."""
    random, count = np.random.default_rng(seed), regions * (regions - 1) // 2
    factors = random.normal(size=(subjects, 4))
    edges = 0.3 + 0.2 * random.normal(size=count) + 0.05 * factors @ random.normal(size=(4, count))
    edges = (edges + 0.1 * random.normal(size=edges.shape)).astype(np.float32)
    y = 100 + 15 * (factors @ random.normal(size=(4, targets)) + random.normal(size=(subjects, targets)))
    y[:, 1:][random.random((subjects, targets - 1)) < missing] = np.nan
    folds = np.concatenate([np.arange(10) % 5, random.choice(5, subjects - 10, p=[0.1, 0.15, 0.2, 0.25, 0.3])])
    if degenerate:
        # Twins within a fold and across two, constant connectomes, and edges that nobody has.
        edges[:, :3] = 0
        edges[5], edges[6], edges[2], edges[[8, 9]] = edges[0], edges[1], edges[3], 0.3
    return edges, y, folds


def fold_training(connectomes, y, folds, fold=0, targets=None, threads=1):
    inside = folds != fold
    inner = folds[inside]
    splits = tuple(InnerSplit(np.flatnonzero(inner != k), np.flatnonzero(inner == k)) for k in np.unique(inner))
    targets = targets or tuple(Target(f"t{number}") for number in range(y.shape[1]))
    everyone = np.arange(inside.sum())
    return Training(connectomes[inside], targets, y[inside], splits, everyone, everyone, seed=0, threads=threads)


def with_validation_set(training):
    return replace(training, splits=training.splits[-1:], final=training.splits[-1].train)


def own_kernel(training, test):
    """The training subjects, then the test subjects."""
    rows = unit(np.vstack([training.connectomes.edges, test.edges]))
    return rows @ rows.T, np.arange(len(test)) + len(training.connectomes)


def correlations(training):
    return Mixture(views_of(training.connectomes, CORRELATION), (1.0,))


def make_solver(name, training, lambdas, intercept):
    kernel, connectomes = correlations(training), training.connectomes
    if name == "refits":
        return Refits(training, kernel, lambdas, intercept)
    if name == "unshared":
        return Blocks(Layout(training, False), kernel, Spectrum.of(kernel.matrix(), lambdas, intercept), intercept)
    work = CohortWork(CORRELATION, (kernel.weights,), tuple(lambdas), intercept, training.threads)
    (spectrum,) = connectomes.shared(cohort_spectra, work).values()
    stored = connectomes.shared(stored_inverses, work) if name == "stored" else None
    return Blocks(Layout(training, True), kernel, spectrum, intercept, stored)


def assert_paths_equal_refits(name, training, lambdas, intercept, test):
    solver = make_solver(name, training, np.array(lambdas), intercept)
    kernel, unseen = own_kernel(training, test)
    support = None if solver.primal else training.connectomes
    patterns = [targets for _, targets in missing_patterns(~np.isnan(training.values))]
    for batch in batches(training, patterns, solver.capacity):
        for problem, path in zip(batch, solver.paths(batch), strict=True):
            y = training.values[:, problem.targets] - problem.means
            close = {"rtol": 0, "atol": 1e-6 * np.nanstd(y, axis=0).min()}
            targets = tuple(training.targets[target] for target in problem.targets)
            for position, penalty in enumerate(lambdas):
                for split, errors in zip(problem.splits, path.errors(), strict=True):
                    expected = refit(kernel, y, split.train, split.validation, penalty, intercept)
                    np.testing.assert_allclose(y[split.validation] - errors[position], expected, **close)
                coefficients, offsets = path.solution(np.full(len(targets), position))
                terms, cuts = [Term(0, coefficients, support)], np.zeros(len(targets))
                predicted = KernelPredictor(targets, CORRELATION, terms, offsets, cuts).predict(test).values
                expected = refit(kernel, y, problem.final, unseen, penalty, intercept)
                np.testing.assert_allclose(predicted, expected, **close)


def assert_fit_equals_nested_refits(model, training, test):
    kernel, unseen = own_kernel(training, test)
    fitted, splits = model.fit(training), [(split.train, split.validation) for split in training.splits]
    predicted = fitted.predict(test).values
    for target, y in enumerate(training.values.T):
        best, expected = nested_refits(
            kernel, y[:, None], splits, training.final, unseen, model.lambdas, model.intercept, model.select
        )
        assert fitted.chosen[target].value == best
        np.testing.assert_allclose(predicted[:, target], expected[:, 0], rtol=0, atol=1e-6 * np.nanstd(y))


@pytest.fixture(params=["stored", "banded", "banded in parts", "factored", "unshared", "refits"])
def solver(request, monkeypatch):
    if request.param in ("banded in parts", "factored"):
        monkeypatch.setattr(blocks, "_BANDED_VALUES", 0)
        monkeypatch.setattr(inverses, "_TERM_VALUES", 5_000)
    monkeypatch.setattr(blocks, "_FEWEST_BANDED", 1_000 if request.param == "factored" else 1)
    return request.param


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("degenerate", [False, True])
def test_every_fold_lambda_and_target_equals_a_refit(solver, intercept, degenerate, thorough):
    edges, y, folds = cohort(400 if thorough else 60, 40, missing=0.15, degenerate=degenerate)
    connectomes = Connectomes.of(edges)
    for fold in range(5):
        # Confounds give each fold its own values.
        training = fold_training(connectomes, y + fold * edges[:, 7:8], folds, fold, threads=1 + fold % 3)
        lambdas = LAMBDAS if thorough or not fold else FEW
        assert_paths_equal_refits(solver, training, lambdas, intercept, connectomes[folds == fold])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("subjects", "regions"), [(90, 8), (62, 11), (420, 24), (420, 40)])
def test_refits_are_exact_with_more_subjects_than_edges_and_with_fewer(subjects, regions, intercept):
    edges, y, folds = cohort(subjects, regions, targets=2, missing=0.1, degenerate=True)
    connectomes = Connectomes.of(edges)
    training = fold_training(connectomes, y, folds)
    for design in (training, with_validation_set(training)):
        assert_paths_equal_refits("refits", design, FEW, intercept, connectomes[folds == 0])


def test_more_columns_than_subjects_equal_refits(solver):
    edges, y, folds = cohort(50, 20, targets=70, degenerate=True)
    connectomes = Connectomes.of(edges)
    assert_paths_equal_refits(solver, fold_training(connectomes, y, folds), FEW, True, connectomes[folds == 0])


def test_a_target_that_a_whole_inner_fold_lacks_equals_refits(solver):
    edges, y, folds = cohort(50, 20)
    y[folds == 2, 1] = y[folds != 4, 2] = np.nan
    y[1, 2] = 90
    connectomes = Connectomes.of(edges)
    assert_paths_equal_refits(solver, fold_training(connectomes, y, folds), FEW, True, connectomes[folds == 0])


@given(
    seed=st.integers(0, 10**6),
    regions=st.sampled_from([6, 12, 30]),
    intercept=st.booleans(),
    select=st.sampled_from(["mse", "correlation"]),
    design=st.sampled_from(["folds", "validation set", "one inner split", "subsets"]),
)
def test_choices_and_predictions_equal_a_nested_search(seed, regions, intercept, select, design):
    edges, y, folds = cohort(120, regions, seed, missing=0.1)
    # The cohort is some rows of a larger array, in another order.
    order = np.random.default_rng(seed).permutation(120)
    connectomes = Connectomes.of(np.vstack([edges[order], edges[:3] + 1]), np.argsort(order))
    training = fold_training(connectomes, y, folds)
    training = {
        "folds": training,
        "validation set": with_validation_set(training),
        "one inner split": replace(training, splits=training.splits[-1:]),
        "subsets": replace(training, splits=tuple(InnerSplit(s.train[::3], s.validation) for s in training.splits)),
    }[design]
    model = KRR(lambdas=(3.0, 0.01, 0.4, 50.0), intercept=intercept, select=select)
    assert_fit_equals_nested_refits(model, training, connectomes[folds == 0])


def test_real_connectomes_equal_refits(data, thorough):
    edges = np.nan_to_num(np.load(data / "abide" / "edges.npy")[:: 1 if thorough else 6])
    y = np.random.default_rng(0).normal(size=(len(edges), 2)) + edges[:, [5, 900]]
    y[::9, 1] = np.nan
    connectomes, folds = Connectomes.of(edges), np.arange(len(edges)) % 10
    training = fold_training(connectomes, y, folds)
    for solver in ("stored", "banded"):
        assert_paths_equal_refits(solver, training, LAMBDAS if thorough else FEW, True, connectomes[folds == 0])


@pytest.mark.parametrize(("regions", "kept", "expected"), [(30, 200, Blocks), (30, 50, Refits), (10, 200, Refits)])
def test_only_folds_that_cover_most_of_a_small_cohort_go_without_refits(regions, kept, expected):
    edges, y, _ = cohort(200, regions)
    training = fold_training(Connectomes.of(edges)[:kept], y[:kept], np.arange(kept) % 10)
    (solver,) = quicker_solvers(training, [correlations(training)], np.array(LAMBDAS), True, [0], 1)
    assert isinstance(solver(), expected)


@given(smallest=st.sampled_from([0, 1e-9, 1e-3, 0.05, 1]), width=st.floats(0, 5_000), count=st.integers(1, 80))
def test_a_few_lambdas_determine_the_fits_at_all(smallest, width, count):
    lambdas = np.array(LAMBDAS) if count % 2 == 0 else np.geomspace(1e-6, 1e8, count)
    nodes = interpolation_nodes(lambdas, smallest, smallest + width)
    eigenvalues = smallest + width * np.append(np.random.default_rng(count).random(300) ** 8, [0, 1])
    gains = nodes.spread(1 / (eigenvalues + nodes.lambdas[:, None]))
    np.testing.assert_allclose(gains, 1 / (eigenvalues + lambdas[:, None]), rtol=2e-8)
    np.testing.assert_allclose(nodes.weights.sum(axis=1), 1, rtol=1e-9)


@given(smallest=st.sampled_from([0, 1e-9, 1e-3, 1]), width=st.floats(0, 5_000), count=st.integers(1, 600))
def test_bands_of_eigenvalues_give_every_gain(smallest, width, count):
    eigenvalues, lambdas = (
        np.sort(smallest + width * np.random.default_rng(count).random(count) ** 8),
        np.array(LAMBDAS),
    )
    gains = np.hstack([band.mixing @ band.basis for band in low_rank_bands(eigenvalues, lambdas, 1e-8)])
    np.testing.assert_allclose(gains, 1 / (eigenvalues + lambdas[:, None]), rtol=2e-8)


def test_the_default_lambdas_take_fewer_solves():
    assert len(interpolation_nodes(np.array(LAMBDAS), 0.02, 30).lambdas) < 30


def test_the_kernel_is_never_formed_with_more_subjects_than_edges(monkeypatch):
    edges, y, folds = cohort(200, 10, missing=0.1)
    monkeypatch.delattr(Connectomes, "similarity")
    connectomes = Connectomes.of(edges)
    assert np.isfinite(KRR().fit(fold_training(connectomes, y, folds)).predict(connectomes).values).all()


def class_problem(regions):
    edges, y, _ = cohort(150, regions, targets=4)
    y[:, 0] = np.digitize(y[:, 0], np.quantile(y[:, 0], [0.3, 0.6]))
    y[:, 1] = y[:, 1] > np.quantile(y[:, 1], 0.75)
    y[:, 3] = y[:, 3] > 100
    y[::7, :2] = np.nan
    targets = (
        Target("three", ("a", "b", "c")),
        Target("rare", ("n", "y")),
        Target("score"),
        Target("even", ("n", "y")),
    )
    connectomes, folds = Connectomes.of(edges), np.arange(150) % 10
    return fold_training(connectomes, y, folds, targets=targets), connectomes[folds == 0]


@pytest.mark.parametrize("regions", [10, 30])
@pytest.mark.parametrize("criterion", ["balanced-accuracy", "accuracy"])
def test_two_classes_are_cut_where_the_inner_predictions_say(regions, criterion):
    training, test = class_problem(regions)
    kernel, unseen = own_kernel(training, test)
    fitted = KRR(lambdas=FEW, threshold=criterion).fit(training)
    y = training.values[:, 1:2]
    known = ~np.isnan(y[:, 0])
    splits = [(split.train[known[split.train]], split.validation[known[split.validation]]) for split in training.splits]
    best, scores = nested_refits(kernel, y, splits, training.final, unseen, FEW)
    inner = np.vstack([refit(kernel, y, train, held, best, True) - y[train].mean() for train, held in splits])
    inner += np.nanmean(y)
    cut = best_threshold(inner, np.vstack([y[held] for _, held in splits]), criterion)
    predictions = fitted.predict(test)
    assert fitted.thresholds[1] == pytest.approx(cut[0])
    np.testing.assert_allclose(predictions.scores["rare"][:, 1:], scores, atol=1e-7)
    np.testing.assert_array_equal(predictions.values[:, 1:2], scores > cut)


def test_leave_one_out_does_not_learn_the_left_out_class_from_the_class_sizes():
    random = np.random.default_rng(2)
    connectomes, y = Connectomes.of(random.normal(size=(60, 190))), (np.arange(60) < 15)[:, None] * 1.0
    predicted = np.empty(60)
    for subject in range(60):
        others = np.arange(60) != subject
        folds = np.insert(1 + np.lexsort([random.random(59), y[others, 0]]).argsort() % 5, subject, 0)
        training = fold_training(connectomes, y, folds, targets=(Target("noise", ("n", "y")),))
        predicted[subject] = KRR(lambdas=1e4).fit(training).predict(connectomes[~others]).values.item()
    assert (predicted[:15].mean() + 1 - predicted[15:].mean()) / 2 < 0.65


@pytest.mark.parametrize("regions", [10, 30])
@pytest.mark.parametrize("select", ["mse", "correlation"])
def test_more_classes_are_one_against_the_rest_with_one_lambda(regions, select):
    training, test = class_problem(regions)
    kernel, unseen = own_kernel(training, test)
    y = training.values[:, :1]
    splits = [(split.train, split.validation) for split in training.splits]
    indicators = np.where(np.isnan(y), np.nan, y == [0, 1, 2])
    _, scores = nested_refits(kernel, indicators, splits, training.final, unseen, FEW, select=select)
    predictions = KRR(lambdas=FEW, select=select).fit(training).predict(test)
    np.testing.assert_allclose(predictions.scores["three"], scores, atol=1e-7)
    np.testing.assert_array_equal(predictions.values[:, 0], scores.argmax(axis=1))


@pytest.mark.parametrize("regions", [10, 30])
@pytest.mark.parametrize("capacity", [1, 4, 100])
def test_a_target_is_fitted_the_same_alone_or_among_others(regions, capacity, monkeypatch):
    training, test = class_problem(regions)
    for solver in (Blocks, Refits):
        monkeypatch.setattr(solver, "capacity", capacity)
    together = KRR().fit(training)
    for position, target in enumerate(training.targets):
        alone = KRR().fit(replace(training, targets=(target,), values=training.values[:, [position]]))
        assert alone.chosen == (together.chosen[position],)
        np.testing.assert_allclose(alone.predict(test).values[:, 0], together.predict(test).values[:, position])


@pytest.mark.parametrize("regions", [10, 30])
def test_the_saved_state_is_edge_weights_that_predict_another_cohort(regions):
    training, test = class_problem(regions)
    fitted, other = KRR().fit(training), Connectomes.of(test.edges * 2 + 1)
    state = fitted.state()
    edges = regions * (regions - 1) // 2
    assert {name: array.shape for name, array in state.items()} == {
        "weights": (edges, 6),
        "offsets": (6,),
        "thresholds": (4,),
    }
    expected = fitted.predict(test)
    for predictor in (fitted, KRR().restore(state, training.targets, regions)):
        predictions = predictor.predict(other)
        np.testing.assert_allclose(predictions.values, expected.values, rtol=1e-6)
        np.testing.assert_allclose(predictions.scores["three"], expected.scores["three"], atol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_lambda_zero_is_used_where_the_kernel_is_regular(solver, intercept):
    edges, y, folds = cohort(60, 30)
    connectomes = Connectomes.of(edges)
    assert_paths_equal_refits(
        solver, fold_training(connectomes, y, folds), [0.0, 1.0], intercept, connectomes[folds == 0]
    )


def test_a_test_subject_with_a_twin_does_not_rule_out_lambda_zero():
    edges, y, _ = cohort(100, 30)
    edges[0] = edges[1]
    connectomes, folds = Connectomes.of(edges), np.arange(100) % 10
    assert_fit_equals_nested_refits(KRR(lambdas=0), fold_training(connectomes, y, folds), connectomes[folds == 0])


@pytest.mark.parametrize(("subjects", "regions"), [(60, 30), (60, 6), (400, 30)])
def test_lambda_zero_is_skipped_where_the_kernel_is_singular(subjects, regions):
    edges, y, folds = cohort(subjects, regions, degenerate=True)
    training = fold_training(Connectomes.of(edges), y, folds)
    assert {choice.value for choice in KRR(lambdas=[0, 1e6]).fit(training).chosen} == {1e6}
    with pytest.raises(InputError, match="lambdas: the kernel is singular"):
        KRR(lambdas=0).fit(training)


@pytest.mark.parametrize(
    ("lambdas", "at_edge"),
    [(LAMBDAS, False), ([1e4, 1e3], True), ([1e-5, 1e-4], True), ([5], False), ([0, 1e6], False)],
)
def test_a_choice_says_whether_it_lies_at_the_edge(lambdas, at_edge):
    edges, y, folds = cohort(200, 25, targets=1)
    (choice,) = KRR(lambdas=lambdas).fit(fold_training(Connectomes.of(edges), y, folds)).chosen
    assert (choice.option, choice.target, choice.at_edge) == ("lambda", "t0", at_edge)


@pytest.mark.parametrize("select", ["mse", "correlation"])
def test_a_constant_target_or_constant_connectomes_predict_the_mean(select):
    edges, y, folds = cohort(60, 20, targets=2)
    y[:, 1] = 7
    connectomes = Connectomes.of(np.ones_like(edges))
    predicted = KRR(select=select).fit(fold_training(connectomes, y, folds)).predict(connectomes).values
    np.testing.assert_allclose(predicted, np.tile(y[folds != 0].mean(axis=0), (60, 1)))


def test_a_target_that_no_inner_split_can_score_is_refused_by_name():
    edges, y, folds = cohort(60, 20)
    y[folds != 3, 2] = np.nan
    with pytest.raises(InputError, match='have "t2", and no inner split'):
        KRR().fit(fold_training(Connectomes.of(edges), y, folds))


@pytest.mark.parametrize("options", [{"lambdas": []}, {"lambdas": [-1]}, {"lambdas": [np.inf]}, {"select": "r"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        KRR(**options)


@pytest.mark.parametrize(("subjects", "regions", "targets"), [(500, 40, 300), (6000, 30, 4)])
def test_the_memory_estimate_covers_a_fit(subjects, regions, targets):
    import tracemalloc

    edges, y, _ = cohort(subjects, regions, targets=targets)
    training = fold_training(Connectomes.of(edges), y, np.arange(subjects) % 6)
    tracemalloc.start()
    KRR().fit(training)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < KRR().memory(Workload(subjects, regions, targets))


def test_ten_times_the_papers_cohorts_fit_their_memory_limits():
    for workload, limit in ((Workload(9_530, 419, 58), 12e9), (Workload(88_680, 55, 4), 3e9)):
        assert KRR().memory(workload) + 4 * workload.subjects * workload.edges < limit
