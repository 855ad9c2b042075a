"""Searches a model's options within one fold's training subjects. The search sees no test subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..fits.fit import Fit
from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure, Outcome
from ..folds.fold import Fold
from ..interface.digests import derive_seed
from ..interface.metrics import Metric
from ..scoring.direction import as_loss
from ..scoring.folds import TestFold, has_meaning, mean_score
from ..search.search import Search
from ..spec.keys import Tuning
from .awaiting import RunFit, first_failure, gather_all
from .testing import as_test_folds

_TRIALS_BEFORE_STOPPING = 4
_GRACE_SHARE = 0.1
_NO_MEANING = "its search has too few validation subjects for any metric. Use fewer folds, or a metric of errors"


@dataclass(frozen=True)
class SearchResult:
    best: Mapping[str, object]
    validation: Mapping[str, float]
    """By metric, the best trial's score, averaged over targets."""
    failed: int
    stopped: int
    seconds: float
    fits: int


async def search_options(
    fit: Fit, tuning: Tuning, metrics: Mapping[str, Metric], run: RunFit
) -> SearchResult | Failure:
    search = Search(tuning.space, tuning.method, tuning.trials, derive_seed(fit.seed, "search"))
    folds = _trial_folds(fit, tuning.inner, metrics)
    finished: list[tuple[float, Mapping[str, object], dict[str, float]]] = []
    outcomes: list[list[Outcome]] = []
    failures: list[Failure] = []
    for start in range(0, tuning.trials, tuning.batch):
        proposals = search.ask(min(tuning.batch, tuning.trials - start))
        # From earlier batches alone, so that the order in which fits end changes nothing.
        thresholds = [_pruning_thresholds([trial[split].trace for trial in outcomes]) for split in range(len(folds))]
        trials = [
            replace(fit, options=proposal, fold=fold, requested=RequestedOutputs(details=False), pruning_thresholds=own)
            for proposal in proposals
            for fold, own in zip(folds, thresholds, strict=True)
        ]
        results = await gather_all(map(run, trials))
        objectives: list[float | None] = []
        for position, proposal in enumerate(proposals):
            span = slice(position * len(folds), (position + 1) * len(folds))
            objectives.append(None)
            if failure := first_failure(results[span]):
                if not failure.attempted:
                    return failure
                failures.append(failure)
                continue
            outcomes.append([result for result in results[span] if isinstance(result, Outcome)])
            objective, scores = _score_trial(trials[span], outcomes[-1], metrics)
            if np.isfinite(objective):
                objectives[-1] = objective
                finished.append((objective, proposal, scores))
        search.tell(objectives)
    if not finished:
        if outcomes:
            return Failure(_NO_MEANING, ours=True)
        return replace(failures[0], reason=f"every trial of its search failed, the first with {failures[0].reason}")
    _, best, scores = max(finished, key=lambda trial: trial[0])
    stopped = sum(any(outcome.stopped for outcome in trial) for trial in outcomes)
    seconds = sum(outcome.seconds for trial in outcomes for outcome in trial)
    return SearchResult(best, scores, len(failures), stopped, seconds, tuning.trials * len(folds))


def _trial_folds(fit: Fit, count: int, metrics: Mapping[str, Metric]) -> list[Fold]:
    """The first `count` inner splits, passing over those in which fewer targets can be learned and scored."""
    values = fit.values()[:, 0].T
    first = {metric.kind: metric for metric in reversed(list(metrics.values()))}

    def usefulness(fold: Fold) -> tuple[int, int]:
        scored = ranked = 0
        for target, column in zip(fit.targets, values, strict=True):
            validated, trained = (column[side & ~np.isnan(column)] for side in (fold.test, fold.final))
            if len(validated) and len(np.unique(trained)) > 1 and target.kind in first:
                scored += 1
                ranked += bool(has_meaning(first[target.kind], validated, np.ones(len(validated))))
        return ranked, scored

    folds = {fold: usefulness(fold) for fold in map(fit.fold.as_trial, range(fit.fold.inner_count))}
    best = sorted(folds, key=folds.__getitem__, reverse=True)[:count]
    return [fold for fold in best if fold is best[0] or any(folds[fold])]


def _score_trial(
    fits: Sequence[Fit], outcomes: Sequence[Outcome], metrics: Mapping[str, Metric]
) -> tuple[float, dict[str, float]]:
    """A trial's objective, where higher is better, and its scores. A target counts by its first metric with meaning."""
    objectives: list[float] = []
    scores: dict[str, list[float]] = {}
    by_target = zip(*map(as_test_folds, fits, outcomes), strict=True)
    for target, folds in zip(fits[0].targets, by_target, strict=True):
        found = ((name, mean_score(one, folds).item()) for name, one in metrics.items() if one.kind == target.kind)
        name, score = next((pair for pair in found if np.isfinite(pair[1])), ("", np.nan))
        if not name:
            continue
        scores.setdefault(name, []).append(score)
        if (
            len(fits[0].targets) > 1
            and not metrics[name].unitless
            and not (target.classes or metrics[name].best_at_zero)
        ):
            # Or the target with the largest units would decide alone.
            score /= abs(mean_score(metrics[name], list(map(_constant, folds))).item()) or 1
        objectives.append(-as_loss(metrics[name], score))
    return float(np.mean(objectives)) if objectives else np.nan, {
        name: float(np.mean(each)) for name, each in scores.items()
    }


def _constant(fold: TestFold) -> TestFold:
    mean = np.asarray(fold.training_mean)[..., None] + np.zeros_like(fold.scored.observed)
    return replace(fold, scored=replace(fold.scored, predicted=mean))


def _pruning_thresholds(traces: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """Median stopping: at each report, the median of the earlier trials' best scores until then."""
    traces = [trace for trace in traces if trace]
    if len(traces) < _TRIALS_BEFORE_STOPPING:
        return ()
    length = max(map(len, traces))
    medians = np.median([np.pad(trace, (0, length - len(trace)), "edge") for trace in traces], axis=0)
    medians[: max(3, int(_GRACE_SHARE * length))] = -np.inf
    return tuple(medians.tolist())
