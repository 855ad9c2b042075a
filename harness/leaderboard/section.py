"""One benchmark as the page and the figures read it, and how much of it they show."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from ..results.record import BenchmarkRecord, DatasetRecord, Run, TargetRecord
from .board import Comparison, CurvePoint, MetricRecord, Outcome, Ranking, Score, Standings
from .numbers import counted, joined
from .rankings import MAX_IN_FULL, by_metric, cautions, no_baseline

# These bound the page's size. The files beside it hold everything.
MAX_TARGETS = 120
MAX_MODELS = 12
MAX_ROWS = 2_000
MAX_FIGURES = 6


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

    def outcome(self, model: str, target: str, metric: str) -> Outcome:
        if model == self.standings.baseline:
            return "baseline"
        comparison = self.comparisons.get((model, target, metric))
        return comparison.outcome if comparison else "untested"

    def direction(self, metric: str) -> str:
        record = self.metrics[metric]
        better = "nearer 0" if record.best_at_zero else "higher" if record.higher_is_better else "lower"
        return f"{metric} ({better} is better)"

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Those that are shown in full."""
        return [ranking for alike in by_metric(self.standings.rankings).values() for ranking in alike[:MAX_IN_FULL]]

    @property
    def headlines(self) -> list[str]:
        """The sentences of the verdict that say who leads, after any cautions."""
        leads, first = {ranking.verdict[0] for ranking in self.rankings}, len(list(cautions(self.record)))
        return [each for index, each in enumerate(self.standings.verdict) if index <= first or each in leads]

    @property
    def summary(self) -> list[str]:
        """Who leads, how the leader compares with the baseline, and what failed: a first place alone may be chance."""
        against = {
            ranking.verdict[0]: ranking.verdict[1:2] for ranking in self.rankings if ranking.entries[0].comparison
        }
        leads = [sentence for lead in self.headlines for sentence in (lead, *against.get(lead, ()))]
        untested = [sentence for sentence in self.standings.verdict if sentence == no_baseline(self.record)]
        failed = [model.name for model in self.record.models if model.status == "failed"]
        others = [name for name in failed if not (untested and name == self.standings.baseline)]
        return list(dict.fromkeys([*leads, *untested, *([f"{joined(others)} failed."] if others else [])]))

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
