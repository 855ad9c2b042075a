import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from harness import Target
from harness_plugins.models.networks.heads import Heads


def test_scores_are_means_over_members_and_targets_of_the_known_subjects(cohort):
    _, targets, values = cohort
    values = values.copy()
    values[:5, 0] = values[5:9, 2] = np.nan
    heads = Heads.estimate(targets, values)
    outputs = np.random.default_rng(0).standard_normal((2, 80, 6)).astype(np.float32)
    standard = (values[5:, 0] - values[5:, 0].mean()) / values[5:, 0].std()
    typed = ~np.isnan(values[:, 2])
    losses, merits = [], []
    for member in outputs.astype(float):
        losses.append(np.mean((member[5:, 0] - standard) ** 2))
        merits.append(np.corrcoef(member[5:, 0], standard)[0, 1])
        for logits, labels in (member[:, 1:3], values[:, 1]), (member[typed, 3:], values[typed, 2]):
            losses.append(log_loss(labels, softmax(logits, axis=1)))
            merits.append(np.mean(logits.argmax(axis=1) == labels))
    assert heads.score(outputs, heads.encode(values), "loss") == pytest.approx(-np.mean(losses))
    assert heads.score(outputs, heads.encode(values), "r-or-accuracy") == pytest.approx(np.mean(merits))
    mixed = [
        merit if position % 3 == 0 else -loss for position, (merit, loss) in enumerate(zip(merits, losses, strict=True))
    ]
    assert heads.score(outputs, heads.encode(values), "r-or-loss") == pytest.approx(np.mean(mixed))
    names = [heads.score_name(kind) for kind in ("loss", "r-or-accuracy", "r-or-loss")]
    assert names == ["loss", "accuracy and r", "r minus loss"]


def test_an_ensemble_averages_values_and_probabilities(cohort):
    _, targets, values = cohort
    outputs = np.random.default_rng(0).standard_normal((3, 9, 6)).astype(np.float32)
    predicted = Heads.estimate(targets, values).decode(outputs, np.array([0, 0.6, 0]))
    two, three = (softmax(outputs[:, :, span], axis=2).mean(axis=0) for span in (slice(1, 3), slice(3, 6)))
    score = outputs[:, :, 0].mean(axis=0) * values[:, 0].std() + values[:, 0].mean()
    np.testing.assert_allclose(predicted.values.T, [score, two[:, 1] > 0.6, three.argmax(axis=1)], rtol=1e-6)
    np.testing.assert_allclose(predicted.scores["subtype"], three, rtol=1e-5)


def test_a_constant_target_and_one_that_nobody_has_stay_finite():
    values = np.array([[3.0, np.nan]] * 4)
    heads = Heads.estimate((Target("same"), Target("none")), values)
    outputs = np.zeros((1, 4, 2), np.float32)
    assert heads.score(outputs, heads.encode(values), "r-or-accuracy") == 0
    np.testing.assert_array_equal(heads.decode(outputs, np.zeros(2)).values, [[3, 0]] * 4)
