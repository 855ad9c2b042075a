"""KRR's other kernels and its several views, against literal refits on scikit-learn's kernels, and against himalaya."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from harness import Connectomes, InnerSplit, InputError, Target, Training, Workload
from harness_plugins.models.krr import KRR, LAMBDAS, fitting, screening, sharing
from harness_plugins.models.krr.blocks import Blocks, Layout
from harness_plugins.models.krr.inverses import Spectrum
from harness_plugins.models.krr.kernels import Kernel
from harness_plugins.models.krr.mixtures import Mixture, searched_weights, views_of
from harness_plugins.models.krr.nodes import ROUGH_TOLERANCE, rough_nodes
from harness_plugins.models.krr.problems import batches
from tests.oracles.kernels import himalaya_search
from tests.oracles.krr import Fold, nested_refits, refit, unit

FEW = (1e-5, 0.03, 0.4, 3.0, 1e6)
NAMES = "abc"


def simulate(subjects, widths, seed=0):
    """Each view's features, with a common pattern and three factors of its own; and each view's first factor."""
    random = np.random.default_rng(seed)
    factors = random.normal(size=(len(widths), subjects, 3))
    views = [
        0.2 * random.normal(size=width) + 0.05 * own @ random.normal(size=(3, width))
        for own, width in zip(factors, widths, strict=True)
    ]
    return [(view + 0.1 * random.normal(size=view.shape)).astype(np.float32) for view in views], factors[:, :, 0].T


def noisy(values, seed=0):
    return values + 0.5 * np.random.default_rng([seed, 1]).normal(size=values.shape)


def joined(views):
    """A view whose width is that of no matrix's edges is a table of features."""
    return Connectomes.of_views({name: Connectomes.of(view) for name, view in zip(NAMES, views, strict=False)})


def split(connectomes, y, fold=0, count=8, targets=None, threads=1):
    """One of `count` folds: its training, and its test subjects."""
    folds = np.arange(len(y)) % count
    inner, everyone = folds[folds != fold], np.arange((folds != fold).sum())
    splits = tuple(InnerSplit(np.flatnonzero(inner != k), np.flatnonzero(inner == k)) for k in np.unique(inner))
    targets = targets or tuple(Target(f"t{number}") for number in range(y.shape[1]))
    training = Training(connectomes[folds != fold], targets, y[folds != fold], splits, everyone, everyone, seed=fold)
    return replace(training, threads=threads), connectomes[folds == fold]


def with_validation_set(training):
    return replace(training, splits=training.splits[-1:], final=training.splits[-1].train)


def literal_kernels(model, training, test):
    """Views x subjects x subjects, for the training subjects and then the test subjects."""
    kernels = []
    for fitted, unseen in zip(training.connectomes.views.values(), test.views.values(), strict=True):
        features = np.vstack([fitted.edges, unseen.edges]).astype(float)
        final = features[training.final]
        if model.kernel == "correlation" or (model.kernel == "auto" and fitted.regions > 2):
            kernels.append(linear_kernel(unit(features)))
        elif model.kernel == "gaussian":
            mean_square_distance = 2 * pdist(final, "sqeuclidean").sum() / len(final) ** 2
            kernels.append(rbf_kernel(features, gamma=1 / mean_square_distance / model.bandwidth**2))
        else:
            kernels.append(linear_kernel(features) / final.var(axis=0).sum())
    return np.array(kernels)


def chosen(fitted, target):
    """Its λ, and its views' weights."""
    values = {choice.option: choice.value for choice in fitted.chosen if choice.target == target}
    return values.pop("lambda"), tuple(values.values()) or (1.0,)


def assert_equals_a_literal_search(model, training, test, candidates):
    kernels, unseen = literal_kernels(model, training, test), len(training.connectomes) + np.arange(len(test))
    fitted = model.fit(training)
    for target, y, predicted in zip(training.targets, training.values.T, fitted.predict(test).values.T, strict=True):
        known, y = ~np.isnan(y), y[:, None] - np.nanmean(y[training.final])
        splits = [(one.train[known[one.train]], one.validation[known[one.validation]]) for one in training.splits]
        searches = {}
        for weights in candidates:
            kernel = np.tensordot(weights, kernels, 1)
            penalty, expected = nested_refits(
                kernel, y, splits, training.final, unseen, model.lambdas, model.intercept, model.select
            )
            pairs = [
                (y[held, 0], refit(kernel, y, train, held, penalty, model.intercept)[:, 0]) for train, held in splits
            ]
            losses = [((a - b) ** 2).sum() if model.select == "mse" else -np.corrcoef(a, b)[0, 1] for a, b in pairs]
            searches[sum(losses)] = penalty, weights, expected[:, 0]
        penalty, weights, expected = searches[min(searches)]
        assert chosen(fitted, target.name) == (penalty, pytest.approx(weights))
        mean = np.nanmean(training.values[training.final, training.targets.index(target)])
        np.testing.assert_allclose(predicted - mean, expected, rtol=0, atol=1e-6 * np.nanstd(y))


@given(
    seed=st.integers(0, 10**6),
    widths=st.sampled_from([(190,), (5,), (190, 105, 120), (190, 7), (15, 6, 4), (1, 200)]),
    kernel=st.sampled_from(["auto", "auto", "linear", "gaussian"]),
    weights=st.sampled_from(["equal", "search", "given"]),
    intercept=st.booleans(),
    validated=st.sampled_from([False, False, True]),
)
def test_choices_and_predictions_equal_a_literal_search(seed, widths, kernel, weights, intercept, validated):
    views, signals = simulate(64, widths, seed)
    y = 100 + 15 * noisy(np.column_stack([signals[:, 0], signals.sum(axis=1)]), seed)
    y[::11, 1] = np.nan
    training, test = split(joined(views), y, seed % 8, threads=1 + seed % 2)
    numbers = [3, 0, 1][: len(widths)]
    candidates = {
        "equal": [np.ones(len(widths)) / len(widths)],
        "given": [np.divide(numbers, sum(numbers))],
        "search": searched_weights(len(widths), 2),
    }[weights]
    options = {"weights": numbers if weights == "given" else weights, "bandwidth": 0.7 if kernel == "gaussian" else 1}
    model = KRR(lambdas=FEW[1:], kernel=kernel, draws=2, intercept=intercept, **options)
    assert_equals_a_literal_search(model, with_validation_set(training) if validated else training, test, candidates)


@pytest.mark.parametrize(("select", "intercept"), [("mse", True), ("mse", False), ("correlation", True)])
def test_a_search_over_the_default_lambdas_equals_a_literal_one(select, intercept, thorough):
    views, signals = simulate(200 if thorough else 64, (300, 351, 276))
    y = noisy(np.column_stack([signals[:, 0], signals.sum(axis=1), 0 * signals[:, 0]]))
    y[::9, 1] = np.nan
    # r is the same at all large λ, but for rounding.
    lambdas = LAMBDAS if select == "mse" else LAMBDAS[:20]
    model = KRR(weights="search", draws=16 if thorough else 1, select=select, intercept=intercept, lambdas=lambdas)
    assert_equals_a_literal_search(model, *split(joined(views), y, threads=2), searched_weights(3, model.draws))


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
@pytest.mark.parametrize("width", [2, 300])
def test_the_smallest_lambda_equals_a_literal_refit(kernel, width):
    views, signals = simulate(160, (width,))
    training, test = split(joined([views[0] + 3]), noisy(signals), count=16)
    assert_equals_a_literal_search(KRR(kernel=kernel, lambdas=1e-5), training, test, [(1.0,)])


def test_a_search_agrees_with_himalaya():
    views, signals = simulate(96, (300, 351, 276))
    y, model = (
        noisy(np.column_stack([signals, signals.sum(axis=1)])),
        KRR(weights="search", draws=3, lambdas=LAMBDAS[::2]),
    )
    training, test = split(joined(views), y)
    splits = [(one.train, one.validation) for one in training.splits]
    fold = Fold(training.final, training.values, splits, len(training.final) + np.arange(len(test)))
    theirs = himalaya_search(literal_kernels(model, training, test), fold, model.lambdas, searched_weights(3, 3))
    np.testing.assert_allclose(model.fit(training).predict(test).values, theirs, rtol=0, atol=1e-6)


@given(smallest=st.sampled_from([0, 1e-3, 0.05, 1]), width=st.floats(3, 5_000))
def test_rough_nodes_keep_their_tolerance(smallest, width):
    lambdas = np.array(LAMBDAS)
    nodes = rough_nodes(lambdas, smallest, smallest + width, 38)
    eigenvalues = smallest + width * np.append(np.random.default_rng(0).random(300) ** 8, [0, 1])
    gains = nodes.spread(1 / (eigenvalues + nodes.lambdas[:, None]))
    np.testing.assert_allclose(gains, 1 / (eigenvalues + lambdas[:, None]), rtol=1.01 * ROUGH_TOLERANCE)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("width", "twins"), [(105, False), (990, False), (990, True)])
def test_screening_changes_no_choice(width, twins, intercept, thorough):
    for seed in range(40 if thorough else 2):
        solved = assert_screening_changes_nothing(seed, width, twins, intercept)
        # Twins make the kernel singular, and then a rough pass may save too little to be made.
        assert twins or solved < 2 * len(LAMBDAS)


def assert_screening_changes_nothing(seed, width, twins, intercept):
    """Returns how many pairs of a mixture and a λ were solved exactly."""
    views, signals = simulate(96, (width, width), seed)
    if twins:
        views[0][1], views[1][1] = views[0][2], views[1][2]
    y = noisy(np.column_stack([9 * signals[:, 0], signals.sum(axis=1), 0 * signals, signals[:, 0]]), seed)
    y[:, -1], y[::7, 1] = np.digitize(y[:, -1], [-0.5, 0.5]), np.nan
    targets = (*map(Target, "wxyz"), Target("kind", ("a", "b", "c")))
    training, test = split(joined(views), y, count=12, targets=targets)
    model, solved = KRR(weights="search", draws=1, intercept=intercept), []

    def counted(*arguments):
        solved.extend(screening.shortlisted(*arguments))
        return solved

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "shortlisted", counted)
        screened = model.fit(training)
        patch.setattr(fitting, "shortlisted", lambda training, solvers, *rest: solvers)
        whole = model.fit(training)
    assert screened.chosen == whole.chosen
    np.testing.assert_allclose(screened.predict(test).values, whole.predict(test).values, rtol=0, atol=1e-6)
    return sum(len(solver.lambdas) for solver in solved)


@given(seed=st.integers(0, 10**6), intercept=st.booleans(), width=st.sampled_from([120, 990]))
def test_the_exact_errors_lie_within_the_rough_passes_range(seed, intercept, width):
    views, signals = simulate(96, (width,), seed)
    training, _ = split(joined(views), noisy(signals * [0, 1, 30], seed), count=12)
    kernel = Mixture(views_of(training.connectomes, [Kernel("correlation")]), (1.0,))
    spectrum = Spectrum.of(kernel.matrix(), np.array(LAMBDAS), intercept)
    solver = Blocks(Layout(training, shared=False), kernel, spectrum, intercept)
    (problems,) = batches(training, [[0, 1, 2]], 3)
    exact = np.linalg.norm(np.concatenate(list(next(solver.paths(problems)).errors()), axis=1), axis=1)
    low, high = screening.length_range(training, solver, [[0, 1, 2]])
    assert ((low <= exact) & (exact <= high)).all()


def test_one_decomposition_per_weight_vector_serves_every_fold_and_target(monkeypatch):
    views, signals = simulate(96, (300, 351, 276))
    connectomes, sizes, eigh = joined(views), [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: sizes.append(len(matrix)) or eigh(matrix))
    for fold in range(10):
        KRR(weights="search", draws=2).fit(split(connectomes, noisy(signals, fold), fold, 10)[0])
    assert sizes == [96] * 6


def test_a_search_too_large_to_share_gives_the_same_and_keeps_nothing(monkeypatch):
    views, signals = simulate(96, (300, 351))
    model, (training, test) = KRR(weights="search", draws=2), split(joined(views), noisy(signals), count=16)
    expected = model.fit(training).predict(test).values
    monkeypatch.setattr(sharing, "SPECTRA_BYTES", 0)
    sizes, of = [], Spectrum.of
    monkeypatch.setattr(Spectrum, "of", lambda kernel, *rest: sizes.append(len(kernel)) or of(kernel, *rest))
    np.testing.assert_allclose(model.fit(training).predict(test).values, expected, atol=1e-6)
    assert sizes == [90] * 5


def cross_validated(model, connectomes, y):
    """The mean r over five folds, and each fold's weights."""
    scores, weights = [], []
    for fold in range(5):
        training, test = split(connectomes, y[:, None], fold, 5)
        fitted = model.fit(training)
        scores.append(np.corrcoef(fitted.predict(test).values[:, 0], y[fold::5])[0, 1])
        weights.append(chosen(fitted, "t0")[1])
    return np.mean(scores), np.array(weights)


@pytest.mark.parametrize("informative", range(3))
def test_the_search_gives_most_weight_to_the_only_view_with_signal(informative):
    views, _ = simulate(150, (190, 190, 190), informative)
    signal = views[informative] @ np.random.default_rng(0).normal(size=190)
    _, weights = cross_validated(KRR(weights="search"), joined(views), noisy(signal / signal.std()))
    assert weights[:, informative].mean() > 0.7


@pytest.mark.parametrize("weights", ["equal", "search"])
@pytest.mark.parametrize("widths", [(190, 190), (190, 20)])
def test_two_views_with_separate_signals_beat_each_alone(weights, widths):
    views, signals = simulate(150, widths)
    y = noisy(signals.sum(axis=1))
    together, _ = cross_validated(KRR(weights=weights, draws=4), joined(views), y)
    assert together > 0.1 + max(cross_validated(KRR(), joined([view]), y)[0] for view in views)


@pytest.mark.parametrize("kernel", ["auto", "linear", "gaussian"])
@pytest.mark.parametrize("width", [1, 2, 20, 200])
def test_a_table_predicts_the_same_in_any_unit_with_a_lambda_inside_the_grid(kernel, width):
    (table,), _ = simulate(80, (width,))
    table += np.random.default_rng(1).normal(size=(80, 1)).astype(np.float32)
    y, predicted = noisy(table.mean(axis=1, keepdims=True)), []
    for features in (table, 1e4 * table + 3e4, 1e-6 * table):
        training, test = split(Connectomes.of(features, features=width > 1), y, count=4)
        fitted = KRR(kernel=kernel).fit(training)
        # One feature needs no penalty.
        assert width == 1 or 1e-3 < chosen(fitted, "t0")[0] < 100
        predicted.append(fitted.predict(test).values[:, 0])
    np.testing.assert_allclose(predicted[1:], [predicted[0]] * 2, atol=1e-4)
    assert np.corrcoef(predicted[0], y[::4, 0])[0, 1] > 0.7


def test_the_gaussian_kernel_learns_what_no_line_can():
    table = np.random.default_rng(0).normal(size=(150, 2))
    connectomes, y = Connectomes.of(table), table[:, 0] * table[:, 1]
    assert cross_validated(KRR(kernel="gaussian"), connectomes, y)[0] > 0.95
    assert cross_validated(KRR(), connectomes, y)[0] < 0.4


def test_the_choices_name_each_views_weight_and_any_kernel_that_is_not_correlation():
    views, signals = simulate(40, (45, 7))
    fitted = KRR(weights=[3, 1], lambdas=1).fit(split(joined(views), signals[:, :1])[0])
    assert [(choice.option, choice.value, choice.target) for choice in fitted.chosen] == [
        ("lambda", 1, "t0"),
        ("weights.a", 0.75, "t0"),
        ("weights.b", 0.25, "t0"),
        ("kernel.b", "linear", None),
    ]


def mixed_targets(widths):
    views, signals = simulate(96, widths)
    y = noisy(np.column_stack([signals[:, 0], signals[:, -1], signals.sum(axis=1)]))
    y[:, 0], y[:, 1] = y[:, 0] > 0.5, np.digitize(y[:, 1], [-0.5, 0.5])
    y[::7, 0] = np.nan
    return views, y, (Target("two", ("n", "y")), Target("three", ("a", "b", "c")), Target("score"))


@pytest.mark.parametrize("widths", [(190, 120), (190, 5), (10, 5)])
def test_each_target_of_a_search_is_fitted_as_it_would_be_alone_with_its_weights(widths):
    views, y, targets = mixed_targets(widths)
    training, test = split(joined(views), y, targets=targets)
    fitted = KRR(weights="search", draws=3).fit(training)
    together = fitted.predict(test)
    assert len({chosen(fitted, target.name)[1] for target in targets}) > 1
    for position, target in enumerate(targets):
        own = replace(training, targets=(target,), values=training.values[:, [position]])
        for model in KRR(weights="search", draws=3), KRR(weights=chosen(fitted, target.name)[1]):
            alone = model.fit(own).predict(test)
            np.testing.assert_allclose(alone.values[:, 0], together.values[:, position], atol=1e-6)
            for name, scores in alone.scores.items():
                np.testing.assert_allclose(scores, together.scores[name], atol=1e-6)


@pytest.mark.parametrize("widths", [(190,), (5,), (190, 120), (190, 5), (10, 5)])
@pytest.mark.parametrize("options", [{"weights": "search", "draws": 3}, {"kernel": "linear"}])
def test_the_saved_state_has_no_row_for_a_subject_and_predicts_the_same(widths, options):
    views, y, targets = mixed_targets(widths)
    training, test = split(joined(views), y, targets=targets)
    fitted = KRR(**options).fit(training)
    state = fitted.state()
    assert {array.shape for array in state.values() if array.ndim > 1} <= {(width, 5) for width in widths}
    restored = KRR(**options).restore(state, targets, test.regions).predict(joined([view[::8] for view in views]))
    np.testing.assert_allclose(restored.values, fitted.predict(test).values, atol=1e-9)
    np.testing.assert_allclose(restored.scores["three"], fitted.predict(test).scores["three"], atol=1e-9)


def test_a_state_as_it_was_first_released_restores():
    random = np.random.default_rng(0)
    edges, weights = random.normal(size=(4, 10)).astype(np.float32), random.normal(size=(10, 1))
    state = {"weights": weights, "offsets": np.array([7.0]), "thresholds": np.zeros(1)}
    predicted = KRR().restore(state, (Target("score"),), 5).predict(Connectomes.of(edges)).values
    np.testing.assert_allclose(predicted, 7 + unit(edges) @ weights)


def test_the_gaussian_kernel_is_never_saved():
    views, signals = simulate(40, (45,))
    assert [KRR(kernel=kernel).traits.saves for kernel in ("auto", "linear", "gaussian")] == [True, True, False]
    with pytest.raises(NotImplementedError, match="training subjects"):
        KRR(kernel="gaussian").fit(split(joined(views), signals)[0]).state()


@pytest.mark.parametrize("kernel", ["auto", "linear", "gaussian"])
@pytest.mark.parametrize("widths", [(190, 120), (190, 5)])
def test_nothing_is_estimated_from_test_subjects(kernel, widths):
    views, y, targets = mixed_targets(widths)
    model, (training, test) = KRR(kernel=kernel, weights="search", draws=1), split(joined(views), y, targets=targets)
    before = model.fit(training)
    for view in views:
        view[8::16] = 5 * view[8::16, ::-1] + 1
    training, changed = split(joined(views), y, targets=targets)
    after = model.fit(training)
    assert after.chosen == before.chosen
    np.testing.assert_allclose(after.predict(changed).values[::2], before.predict(test).values[::2], atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_a_validation_set_does_not_scale_the_kernel(kernel):
    views, signals = simulate(48, (20,))
    predicted = []
    for factor in (1, 10):
        views[0][7::8] *= factor
        training, test = split(joined(views), signals)
        predicted.append(KRR(kernel=kernel, lambdas=1).fit(with_validation_set(training)).predict(test).values)
    np.testing.assert_allclose(*predicted)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", ["auto", "linear", "gaussian"])
@pytest.mark.parametrize("subjects", [3, 4, 12])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 15])
def test_tiny_and_constant_inputs_give_finite_predictions(kernel, subjects, width):
    random = np.random.default_rng(0)
    y, varied = random.normal(size=(subjects, 1)), random.normal(size=(subjects, width))
    constants = [0 * varied, 0 * varied + 1e5 / 3, varied[[0] * subjects]]
    for features in (*constants, varied, varied[:, [0] * width], varied.round(), 1e30 * varied, 1e-30 * varied):
        for options in ({}, {"intercept": False, "select": "correlation"}):
            training, test = split(Connectomes.of(features), y, count=subjects)
            predicted = KRR(kernel=kernel, **options).fit(training).predict(test).values
            assert np.isfinite(predicted).all()
            if any(features is one for one in constants):
                np.testing.assert_allclose(predicted, y[1:].mean(), atol=1e-6)


def test_correlation_is_refused_with_too_few_features():
    views, signals = simulate(40, (45, 2))
    with pytest.raises(InputError, match=r'kernel: .*at least 3 features.*"linear"'):
        KRR(kernel="correlation").fit(split(joined(views), signals)[0])
    with pytest.raises(InputError, match="at least 3 features"):
        KRR(kernel="correlation").memory(Workload(40, 0, 1, features=2))


def test_weights_that_do_not_match_the_views_are_refused_before_any_fit():
    with pytest.raises(InputError, match=r"weights: .*number 3, and got 2"):
        KRR(weights=[1, 2]).memory(Workload(40, 10, 1, views=3))


@pytest.mark.parametrize(
    "options",
    [
        *({"weights": weights} for weights in ([], [0, 0], [2, -1], [1, np.nan], "best", 1, ["a"], {"a": 1})),
        {"kernel": "rbf"},
        {"bandwidth": 2},
        {"kernel": "gaussian", "bandwidth": 0},
        {"draws": -1},
    ],
    ids=str,
)
def test_a_bad_option_is_one_fault(options):
    with pytest.raises(ValidationError) as caught:
        KRR(**options)
    assert caught.value.error_count() == 1


@pytest.mark.parametrize(("subjects", "width", "kernel"), [(400, 435, "auto"), (600, 10, "gaussian")])
def test_the_memory_estimate_covers_a_search(subjects, width, kernel, thorough):
    subjects, width = (900, 4950) if thorough and kernel == "auto" else (subjects, width)
    views, signals = simulate(subjects, (width,) * 2)
    model = KRR(weights="search", kernel=kernel, draws=16 if thorough else 1)
    training, _ = split(joined(views), noisy(signals), count=10, threads=2)
    tracemalloc.start()
    model.fit(training)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < model.memory(Workload(subjects, 0, 2, features=width, views=2))
