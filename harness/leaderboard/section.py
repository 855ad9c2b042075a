"""One benchmark as the page and the figures read it, and how much of it they show."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from ..results.record import BenchmarkRecord, DatasetRecord, Run, TargetRecord
from .answers import verdict_words
from .board import (
    Comparison,
    CurvePoint,
    MetricRecord,
    NetworkPair,
    PatternRecord,
    RankedModel,
    Ranking,
    RegionStrength,
    Score,
    Standings,
    SubgroupScore,
)
from .numbers import ABSENT, counted
from .rankings import MAX_IN_FULL, by_metric

# These bound the page's size. The files beside it hold everything.
MAX_TARGETS = 120
MAX_MODELS = 12
MAX_ROWS = 500
MAX_FIGURES = 6
MAX_LEVEL_FIGURES = 24


def metric_symbol(run: Run, metric: str) -> str:
    """What stands for a metric in a paper, such as "MAE"."""
    return description.abbreviation or metric if (description := run.metrics.get(metric)) else metric


def verdict_of(compared: RankedModel | Comparison) -> str:
    return verdict_words(compared).replace(ABSENT, "not tested")


@dataclass(frozen=True)
class Breakdown:
    """The targets of one kind, on the metric that ranks them."""

    metric: MetricRecord
    targets: list[TargetRecord]
    """Those that are shown, of `total`."""
    total: int
    models: list[str]
    """The baseline, then the others, best first."""
    hidden_models: int


@dataclass(frozen=True)
class Section:
    run: Run
    record: BenchmarkRecord
    standings: Standings

    @cached_property
    def datasets(self) -> list[DatasetRecord]:
        """The one trained on, then any other that is tested on."""
        by_name = {dataset.name: dataset for dataset in self.run.datasets}
        return [by_name[name] for name in (self.record.dataset, self.record.test_dataset) if name is not None]

    @property
    def sizes(self) -> dict[str, str]:
        """For each view, its number of regions or features, in words."""
        return {
            view: counted(one.features, "feature")
            if one.features
            else counted(one.regions or self.datasets[0].regions, "region")
            for view, one in self.record.inputs.items()
        }

    @property
    def simulated(self) -> bool:
        return any(dataset.simulated for dataset in self.datasets)

    @cached_property
    def metrics(self) -> dict[str, MetricRecord]:
        return {metric.name: metric for metric in self.standings.metrics}

    @cached_property
    def scores(self) -> dict[tuple[str, str, str], Score]:
        """By model, target and metric, as are `comparisons`."""
        return {(score.model, score.target, score.metric): score for score in self.standings.scores}

    @cached_property
    def comparisons(self) -> dict[tuple[str, str, str], Comparison]:
        return {(row.model, row.target, row.metric): row for row in self.standings.comparisons}

    def verdict(self, model: str, target: str, metric: str) -> str:
        """Against the baseline, in a word or two."""
        if comparison := self.comparisons.get((model, target, metric)):
            return verdict_of(comparison)
        return "baseline" if model == self.standings.baseline else "not tested"

    def pairs(self, ranking: Ranking) -> list[Comparison]:
        return [row for row in self.standings.pairs if (row.target, row.metric) == (ranking.target, ranking.metric)]

    def equivalence_tests(self, ranking: Ranking) -> list[Comparison]:
        compared = (entry.comparison for entry in ranking.entries)
        return [row for row in compared if row and row.q_equivalent is not None]

    @cached_property
    def levels(self) -> dict[tuple[str, str, str, str], list[SubgroupScore]]:
        """By model, target, metric and column."""
        found = defaultdict(list)
        for row in self.standings.subgroups:
            found[row.model, row.target, row.metric, row.column].append(row)
        return dict(found)

    def networks(self, pattern: PatternRecord) -> list[NetworkPair]:
        return [row for row in self.standings.networks if (row.model, row.target) == (pattern.model, pattern.name)]

    def regions(self, pattern: PatternRecord) -> list[RegionStrength]:
        """Strongest first."""
        own = (row for row in self.standings.regions if (row.model, row.target) == (pattern.model, pattern.name))
        return sorted(own, key=lambda row: -row.strength)

    def symbol(self, metric: str) -> str:
        return metric_symbol(self.run, metric)

    def direction(self, metric: str) -> str:
        return f"{self.symbol(metric)} ({self.best(metric)})"

    def best(self, metric: str) -> str:
        record = self.metrics[metric]
        better = "nearer 0" if record.best_at_zero else "higher" if record.higher_is_better else "lower"
        return f"{better} is better"

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Those that are shown in full."""
        return [ranking for alike in by_metric(self.standings.rankings).values() for ranking in alike[:MAX_IN_FULL]]

    def other_metrics(self, ranking: Ranking) -> list[str]:
        """Those that also score the ranking's target, or the same targets in a mean."""
        kind = self.metrics[ranking.metric].kind
        return [
            name
            for name, metric in self.metrics.items()
            if name != ranking.metric
            and metric.kind == kind
            and any((entry.model, ranking.target, name) in self.scores for entry in ranking.entries)
        ]

    @cached_property
    def transductive(self) -> list[str]:
        """The models with a score that saw the test subjects' connectomes."""
        return [model.name for model in self.record.models if model.transductive and model.status == "done"]

    @cached_property
    def learning_curves(self) -> list[list[CurvePoint]]:
        """The points of each figure: one for each ranking, then for the first targets on the same metric."""
        points = defaultdict(list)
        for point in self.standings.curves:
            points[point.target, point.metric].append(point)
        ranked = [(ranking.target, ranking.metric) for ranking in self.rankings]
        metrics = {metric for _, metric in ranked}
        wanted = dict.fromkeys(key for key in (*ranked, *points) if key in points and key[1] in metrics)
        return [points[key] for key in wanted][:MAX_FIGURES]

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        """One for each metric that ranks several targets."""
        found = []
        for name, rankings in by_metric(self.standings.rankings).items():
            scored = {target for _, target, metric in self.scores if metric == name}
            targets = [target for target in self.record.targets if target.name in scored]
            ranked = dict.fromkeys(entry.model for ranking in rankings for entry in ranking.entries)
            models = sorted(ranked, key=lambda model: model != self.standings.baseline)
            if len(targets) > 1:
                shown, hidden = models[:MAX_MODELS], len(models[MAX_MODELS:])
                found.append(Breakdown(self.metrics[name], targets[:MAX_TARGETS], len(targets), shown, hidden))
        return found
