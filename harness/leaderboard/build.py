"""Builds the leaderboard from stored results alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import pyarrow as pa

from ..interface.metrics import Comparator, Metric
from ..results.record import BenchmarkRecord, Run
from ..results.stored import Stored
from ..scoring.comparisons import in_order_of_choice
from ..scoring.guards import guarded_comparator, guarded_metric
from ..scoring.predictions import Key, Tested, read_tested, split_rows
from ..scoring.scores import score_model
from .board import CurvePoint, Leaderboard, Standings
from .chance import pattern_rows
from .effort import efforts, selections
from .notes import describe_intervals, left_out, write_notes
from .pattern_parts import PartRows, part_rows
from .rankings import metric_record, rank_models, summarise
from .rows import comparison_rows, permutation_rows, score_rows
from .subgroups import subgroup_rows


def build_leaderboard(
    stored: Stored, metrics: Mapping[str, Metric], comparators: Mapping[str, Comparator]
) -> Leaderboard:
    """`comparators` holds all that are installed, and `metrics` at least those that the benchmarks use."""
    run = stored.run
    metrics = {name: guarded_metric(name, each) for name, each in metrics.items()}
    comparators = {name: guarded_comparator(name, each) for name, each in comparators.items()}
    tested = read_tested(stored.predictions, run.benchmarks) | read_tested(stored.curves, run.benchmarks)
    permutations = split_rows(stored.permutations, ["benchmark"])
    patterns = split_rows(stored.patterns, ["benchmark", "model", "target"])
    levels = split_rows(stored.levels, ["benchmark"])
    parts = split_rows(stored.pattern_parts, ["benchmark"])
    standings = (
        _standings(
            run,
            benchmark,
            tested,
            permutations.get((benchmark.name,), stored.permutations[:0]),
            {(model, target) for name, model, target in patterns if name == benchmark.name},
            part_rows(parts.get((benchmark.name,), stored.pattern_parts[:0])),
            levels.get((benchmark.name,), stored.levels[:0]),
            {name: metrics[name] for name in benchmark.metrics},
            in_order_of_choice(comparators, benchmark.comparators),
        )
        for benchmark in run.benchmarks
    )
    return Leaderboard(run=run.published(), benchmarks=tuple(standings))


def _standings(
    run: Run,
    benchmark: BenchmarkRecord,
    tested: Mapping[Key, Sequence[Tested]],
    permutations: pa.Table,
    patterns: Collection[tuple[str, str]],
    parts: PartRows,
    levels: pa.Table,
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
) -> Standings:
    predictions = {
        model.name: tested[key] for model in benchmark.models if (key := (benchmark.name, model.name, None)) in tested
    }
    results = {
        model: score_model(each, metrics, benchmark.split, run.seed, comparators) for model, each in predictions.items()
    }
    scores = tuple(score for model, each in results.items() for score in score_rows(model, each, metrics))
    comparisons = comparison_rows(results, benchmark.baseline, metrics, comparators, benchmark.margin)
    rankings, pairs = rank_models(benchmark, metrics, scores, comparisons, results, comparators)
    against_chance = permutation_rows(
        permutations, metrics, [score for score in scores if not metrics[score.metric].best_at_zero]
    )
    subgroups, subgroup_notes = subgroup_rows(levels, predictions, metrics, benchmark, run.seed)
    standings = Standings(
        name=benchmark.name,
        baseline=benchmark.baseline,
        metrics=tuple(metric_record(name, each, benchmark) for name, each in metrics.items()),
        intervals=describe_intervals(results, metrics),
        verdict=summarise(benchmark, rankings, comparisons),
        rankings=rankings,
        scores=scores,
        comparisons=comparisons,
        pairs=pairs,
        curves=tuple(_curve_points(benchmark, tested, metrics, comparators, run.seed)),
        permutations=against_chance,
        subgroups=subgroups,
        subgroup_notes=subgroup_notes,
        patterns=pattern_rows(benchmark, patterns, results, metrics, comparators, against_chance),
        networks=parts.pairs,
        regions=parts.regions,
        network_summary=parts.summary,
        tuning=efforts(benchmark, scores),
        selections=selections(benchmark),
        left_out=left_out(results),
    )
    return standings.model_copy(update={"notes": write_notes(run, benchmark, standings, predictions, results)})


def _curve_points(
    benchmark: BenchmarkRecord,
    tested: Mapping[Key, Sequence[Tested]],
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
    seed: int,
) -> Iterator[CurvePoint]:
    sizes = sorted({size for name, _, size in tested if name == benchmark.name and size is not None})
    for model in benchmark.models:
        for size in sizes:
            targets = tested.get((benchmark.name, model.name, size), ())
            results = score_model(targets, metrics, benchmark.split, seed, comparators)
            for score in score_rows(model.name, results, metrics):
                yield CurvePoint(size=size, **score.model_dump(exclude={"subjects"}))
