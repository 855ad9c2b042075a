"""What a reader of a benchmark's scores should bear in mind, in words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..interface.limits import MAX_PAIRS
from ..interface.metrics import CORE_DESIGNS, Metric
from ..interface.references import NADEAU_BENGIO
from ..results.record import BenchmarkRecord, Run
from ..scoring.estimates import Result, on_log_scale
from ..scoring.folds import FEWEST_FOR_SPREAD, is_given, lacks_meaning
from ..scoring.holdout import FEWEST_FOR_JACKKNIFE, RESAMPLES
from ..scoring.predictions import Tested
from ..scoring.scores import FEWEST_TO_PUBLISH
from ..scoring.shares import lacks_error
from .board import MEAN, Comparison, LeftOut, Score, Standings
from .numbers import joined
from .rows import ByModel

MAX_NAMED = 3

INTERVALS = {
    "folds": f"the variance over test folds, corrected for overlapping training sets ({NADEAU_BENGIO})",
    "bootstrap": f"{RESAMPLES:,} bootstrap samples of the {{units}}",
    "jackknife": "a jackknife over the {units}",
}


def describe_intervals(results: ByModel, metrics: Mapping[str, Metric]) -> str:
    found = [(metric, result) for _, _, metric, result in _each(results) if result.own.scheme != "none"]
    methods = dict.fromkeys(one.description for _, result in found if (one := result.own.interval_method))
    if methods:
        sentences = [f"The 95% intervals {description}." for description in methods]
        if skewed := list(dict.fromkeys(metric for metric, result in found if result.own_stretch > 1)):
            sentences.append(f"Those of each model’s own {joined(skewed)} were widened, because errors are skewed.")
        return " ".join(sentences)
    if all(result.own.scheme == "plugin" for _, result in found):
        return "No intervals are given."
    units = "test subjects" + "’ groups" * any(result.own.units < result.subjects for _, result in found)
    sources = {INTERVALS[result.own.scheme].format(units=units) for _, result in found}
    logged = dict.fromkeys(metric for metric, result in found if on_log_scale(result.own, metrics[metric].bounds))
    scale = f" (for {joined(list(logged))}, on a log scale)" if logged else ""
    sentences = [f"Intervals are 95% t intervals{scale}, with standard errors from {', or '.join(sorted(sources))}."]
    if any(result.design == "seeded-holdout" for _, result in found):
        sentences.append("The variance between seeds was added, with Satterthwaite’s degrees of freedom.")
    for feature, words in ("rare_class", "a rare class"), ("long_tail", "a long tail"):
        if targets := dict.fromkeys(target for _, target, _, result in _each(results) if getattr(result, feature)):
            sentences.append(f"They were widened for {words} in {joined(list(targets), MAX_NAMED)}.")
    return " ".join(sentences)


def _each(results: ByModel) -> Iterator[tuple[str, str, str, Result]]:
    """Every result, with its model, target and metric."""
    for model, by_metric in results.items():
        for metric, each in by_metric.items():
            yield from ((model, target, metric, result) for target, result in each.targets.items())


def left_out(results: ByModel) -> tuple[LeftOut, ...]:
    counts = {
        (target, metric): count
        for by_metric in results.values()
        for metric, each in by_metric.items()
        for target, count in each.meaningful.items()
    }
    return tuple(
        LeftOut(target=target, metric=metric, folds=folds - meaningful, of=folds)
        for (target, metric), (meaningful, folds) in counts.items()
        if meaningful < folds
    )


def write_notes(
    run: Run,
    benchmark: BenchmarkRecord,
    standings: Standings,
    predictions: Mapping[str, Sequence[Tested]],
    results: ByModel,
) -> tuple[str, ...]:
    used = benchmark.dataset, benchmark.test_dataset
    simulated = any(each.simulated for each in run.datasets if each.name in used)
    return (
        *["The data is simulated, so these scores say nothing about brains."] * simulated,
        *benchmark.split.notes,
        *_on_kinds(benchmark, standings, predictions),
        *on_positive_class(benchmark, standings),
        *_on_signed_error(standings),
        *on_folds(standings),
        *_on_tiny_folds(benchmark),
        *_on_missing_scores(predictions, results),
        *_on_tests(benchmark, standings, results),
        *_on_margins(standings, results),
        *_on_pairs(standings),
        *on_seeds(benchmark),
        *_on_models(benchmark, standings),
    )


def _on_kinds(
    benchmark: BenchmarkRecord, standings: Standings, predictions: Mapping[str, Sequence[Tested]]
) -> Iterator[str]:
    kinds = {target.name: "class" if target.classes else "continuous" for target in benchmark.targets}
    for kind in dict.fromkeys(kinds.values()):
        if not any(metric.kind == kind for metric in standings.metrics):
            yield f"None of the benchmark’s metrics is applicable to its {kind} targets, so they have no score."
        elif unfit := [model for model, tested in predictions.items() if all(kinds[t.target] != kind for t in tested)]:
            yield f"{joined(unfit)} {'is' if len(unfit) == 1 else 'are'} not applicable to {kind} targets."


def on_positive_class(benchmark: BenchmarkRecord, standings: Standings) -> Iterator[str]:
    metrics, targets = [one.name for one in standings.metrics if one.of_positive_class], defaultdict(list)
    for target in (each.published() for each in benchmark.targets if metrics and each.classes):
        targets[target.classes[-1], len(target.classes) > 2].append(target.name)
    for (label, several), names in targets.items():
        rest = ", against all the others" if several else ""
        yield f'For {joined(names, len(names))}, the positive class of {joined(metrics)} is "{label}"{rest}.'
    if lacks_error(bool(targets), benchmark.split.design):
        yield (
            f"For {joined(metrics)}, there is no interval and no test. The folds share most of what "
            "sets a model’s threshold, so only a holdout can show the error of such a score."
        )


def _on_signed_error(standings: Standings) -> Iterator[str]:
    for metric in (metric for metric in standings.metrics if metric.best_at_zero):
        yield f"{metric.name} is a signed error. It is best at 0, and models are not tested by it."


def on_folds(standings: Standings) -> Iterator[str]:
    cases: dict[tuple[str, bool], list[LeftOut]] = defaultdict(list)
    for each in standings.left_out:
        cases[each.metric, bool(is_given(each.of - each.folds, each.of))].append(each)
    for (metric, given), like in cases.items():
        targets, worst = joined([each.target for each in like], MAX_NAMED), max(like, key=lambda each: each.folds)
        if given:
            yield (
                f"For {targets}, {metric} leaves out {'up to ' if len(like) > 1 else ''}{worst.folds:,} of "
                f"{worst.of:,} test folds, which have under four subjects or one observed value."
            )
        else:
            yield f"For {targets}, {metric} is not given: {lacks_meaning('it', worst.of - worst.folds, worst.of)}"


def _on_tiny_folds(benchmark: BenchmarkRecord) -> Iterator[str]:
    tiny = benchmark.split.design != "holdout" and benchmark.split.folds > 1
    tiny = tiny and benchmark.subjects < FEWEST_FOR_SPREAD * benchmark.split.folds
    if tiny and any(target.classes for target in benchmark.targets):
        yield (
            "With test folds this small, the sizes of the training classes give away which class was left out, so "
            "accuracy can lie far above or below chance on pure noise. Use repeated K-fold."
        )


def _on_missing_scores(predictions: Mapping[str, Sequence[Tested]], results: ByModel) -> Iterator[str]:
    tested = (each for targets in predictions.values() for each in targets)
    if few := list(dict.fromkeys(each.target for each in tested if each.subjects < FEWEST_TO_PUBLISH)):
        yield (
            f"For {joined(few, MAX_NAMED)}, no score is given: with under {FEWEST_TO_PUBLISH} test subjects, it would "
            "give away their values."
        )
    for model, by_metric in results.items():
        for metric, each in by_metric.items():
            if lacking := [target for target, result in each.targets.items() if not math.isfinite(result.own.value)]:
                yield f"For {joined(lacking, MAX_NAMED)}, {model} has no {metric}: the value is not a finite number."


def on_seeds(benchmark: BenchmarkRecord) -> Iterator[str]:
    done = [model for model in benchmark.models if model.status == "done" and benchmark.split.design == "holdout"]
    if several := [model for model in done if model.trainings > 1]:
        yield (
            f"Each score of {joined([model.name for model in several])} is the mean of {several[0].trainings} "
            "trainings with different seeds, and the time is their sum."
        )
    if single := [model.name for model in done if model.trainings == 1 and not model.deterministic]:
        yield (
            f"The intervals and tests are of single trainings of {joined(single)}. They leave out the variation "
            "between seeds, so a lucky seed can pass for a better method."
        )


def _on_tests(benchmark: BenchmarkRecord, standings: Standings, results: ByModel) -> Iterator[str]:
    never = {one.name for one in standings.metrics if lacks_error(one.of_positive_class, benchmark.split.design)}
    bare = [one for one in standings.scores if one.low is None and one.target != MEAN and one.metric not in never]
    tailed = {
        (target, metric)
        for _, target, metric, result in _each(results)
        if result.long_tail and math.isfinite(sum(result.own.interval()))
    }
    for metric in dict.fromkeys(score.metric for score in bare if (score.target, score.metric) in tailed):
        names = dict.fromkeys(score.target for score in bare if (score.target, metric) in tailed)
        yield (
            f"For {joined(list(names), MAX_NAMED)}, {metric} has no interval: the target has a long tail, and a few "
            "large values that the test subjects may lack decide that score."
        )
    bare = [score for score in bare if (score.target, score.metric) not in tailed]
    if benchmark.split.design not in CORE_DESIGNS:
        untested = [each for each in standings.comparisons if each.test is None and each.metric not in never]
        yield from _on_plugin_design(benchmark.split.design, bare, untested, results)
    elif bare:
        targets, metrics = _targets_and_metrics(bare)
        need = (
            "two test folds"
            if benchmark.split.design == "folds"
            else f"{FEWEST_FOR_JACKKNIFE} independent test subjects or groups, and a score without any one of them"
        )
        yield f"For {targets}, there is no interval or test of {metrics}. Those need at least {need}."
    tests = {name for each in standings.comparisons for name in (each.test, each.equivalence_test)}
    for name in benchmark.comparators or ():
        if tests and name not in tests:
            yield f"The comparator {name} was not used: it is not valid here, or one named before it is."


def _on_margins(standings: Standings, results: ByModel) -> Iterator[str]:
    unbounded = {(target, metric) for _, target, metric, result in _each(results) if result.rests_on_tail}
    lacking = (row for row in (*standings.comparisons, *standings.pairs) if row.margin and row.p_equivalent is None)
    if tailed := [row for row in lacking if (row.target, row.metric) in unbounded]:
        targets, metrics = _targets_and_metrics(tailed)
        yield (
            f"For {targets}, equivalence in {metrics} was not tested, on that target or in a mean. The target has a "
            "long tail, and a few large values that the test subjects may lack decide such a score."
        )
    for metric in (metric for metric in standings.metrics if metric.margin and not metric.unitless):
        if len({score.target for score in standings.scores if score.metric == metric.name}) > 1:
            yield f"The margin of {metric.margin:g} in {metric.name} applies to each target in its own units."


def _on_pairs(standings: Standings) -> Iterator[str]:
    count = sum(math.comb(len(ranking.entries), 2) for ranking in standings.rankings)
    if count > max(MAX_PAIRS, len(standings.pairs)):
        yield (
            f"The rankings hold {count:,} pairs of models, which is over {MAX_PAIRS:,}. Only those with a leader were "
            "tested, and q is still corrected for them all."
        )


def _on_plugin_design(
    design: str, bare: Sequence[Score], untested: Sequence[Comparison], results: ByModel
) -> Iterator[str]:
    """Why the `bare` scores have no interval, and why the `untested` comparisons have no test."""
    reasons: dict[str, list[Score]] = defaultdict(list)
    for score in bare:
        method = results[score.model][score.metric].targets[score.target].own.interval_method
        absent = f'No installed comparator makes one for the design "{design}".'
        reasons[f"That needs at least {method.needs}." if method else absent].append(score)
    for reason, scores in reasons.items():
        targets, metrics = _targets_and_metrics(scores)
        yield f"For {targets}, there is no interval of {metrics}. {reason}"
    if untested:
        targets, metrics = _targets_and_metrics(untested)
        yield (
            f"For {targets}, there is no test of {metrics}. No installed comparator is valid for the design "
            f'"{design}" and these data.'
        )


def _targets_and_metrics(rows: Sequence[Score | Comparison]) -> tuple[str, str]:
    targets, metrics = dict.fromkeys(row.target for row in rows), dict.fromkeys(row.metric for row in rows)
    return joined(list(targets), MAX_NAMED), joined(list(metrics), MAX_NAMED)


def _on_models(benchmark: BenchmarkRecord, standings: Standings) -> Iterator[str]:
    for model in benchmark.models:
        if model.transductive and model.status == "done":
            yield f"{model.name} is transductive: it saw the test subjects’ connectomes, but not their targets."
        yield from (f"{model.name}: {note}" for note in model.notes)
    for each in standings.selections:
        if each.at_edge:
            share = f" in {each.at_edge:,} of {each.choices:,} choices" if each.choices > 1 else ""
            yield f"For {each.model}, {each.option} lies at the edge of its range{share}. A wider range may do better."
