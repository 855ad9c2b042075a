"""`leaderboard.json`: every number and sentence that the terminal, the Markdown and the page display."""

from typing import Literal

from ..results.record import BenchmarkRecord, Record, Run, TuningRecord

FORMAT = 1
MEAN = "(mean)"
"""The target that stands for the mean over the targets of one kind. Its metric tells which kind."""
BIAS = "bias"
"""The mean signed error, which every level of `by` has."""
LEVEL = 0.05
"""A model differs from the baseline where q is below this."""

Outcome = Literal["baseline", "better", "worse", "indistinguishable", "untested"]


class MetricRecord(Record):
    name: str
    kind: Literal["continuous", "class"]
    higher_is_better: bool
    unitless: bool
    best_at_zero: bool = False
    of_positive_class: bool = False
    margin: float | None = None
    """The largest difference that does not matter, as the benchmark's `margin` gives it."""


class Score(Record):
    """A row of `scores.csv`. `low` and `high` bound a 95% interval, and are null with too few folds or groups."""

    model: str
    target: str
    metric: str
    value: float
    low: float | None
    high: float | None
    subjects: int
    """How many different test subjects were scored."""


class SubgroupScore(Score):
    """A row of `subgroups.csv`: a score within one level of a `by` column."""

    column: str
    level: str
    p: float | None
    """That the score is the same in all the column's levels. It is not corrected for the number of tests."""


class Comparison(Record):
    """A row of `comparisons.csv` or `pairs.csv`. `difference` and `statistic` are model minus baseline."""

    target: str
    metric: str
    model: str
    baseline: str
    test: str | None
    """Null, as are `statistic`, `p` and `q`, where no comparator applies."""
    difference: float
    low: float | None
    high: float | None
    statistic: float | None
    """Null too where it is infinite."""
    p: float | None
    q: float | None
    outcome: Outcome
    """Better or worse where q < 0.05, in the metric's own direction."""
    margin: float | None = None
    equivalence_test: str | None = None
    """The comparator that gave `p_equivalent`, or "tost" for two one-sided tests with the design's own error."""
    p_equivalent: float | None = None
    """That the true difference is as large as the margin, or larger. Null without a margin, or without a test."""
    q_equivalent: float | None = None
    """Corrected as `q` is."""
    low_90: float | None = None
    high_90: float | None = None
    """The 90% interval, which is within the margin where `p_equivalent` < 0.05. Only "tost" has it, and no pair."""

    @property
    def equivalent(self) -> bool:
        """Whether the difference is shown to be within the margin. A model can also differ, by less than that."""
        return self.q_equivalent is not None and self.q_equivalent < LEVEL

    @property
    def differs(self) -> bool:
        return self.outcome in ("better", "worse")


class RankedModel(Record):
    """A model's place in a ranking. Models with equal scores share a rank."""

    rank: int
    score: Score
    comparison: Comparison | None
    """Null for the baseline, and where the baseline has no score."""
    outcome: Outcome
    seconds: float
    """The model's time over the whole benchmark, tuning included."""

    @property
    def model(self) -> str:
        return self.score.model


class Lead(Record):
    """Whether first place in a ranking is more than chance. It rests on the corrected tests of all pairs."""

    leader: str
    """Of models that tie for first place, the one that is listed first."""
    status: Literal["clear", "unclear", "untested"]
    """Clear where the leader is better than every other model, and untested where no pair with it has a test."""
    beaten: tuple[str, ...] = ()
    """The models that the leader is better than. Like the next three, they are in order of rank."""
    contenders: tuple[str, ...] = ()
    """The models that cannot be told from the leader."""
    untested: tuple[str, ...] = ()
    """The models for which no test against the leader is valid."""
    equivalent: tuple[str, ...] = ()
    """The models within the margin of the leader. Each is also among the beaten or the contenders."""
    sentence: str


class Ranking(Record):
    """The models that have a score on one target or on `(mean)`, best first."""

    target: str
    metric: str
    entries: tuple[RankedModel, ...]
    verdict: tuple[str, ...]
    """Sentences: who leads, the verdict on that lead, and how each model compares with the baseline."""
    lead: Lead | None = None
    """Null where only one model has a score."""


class CurvePoint(Record):
    """A row of `curves.csv`."""

    model: str
    target: str
    metric: str
    size: int
    value: float
    low: float | None
    high: float | None


class PermutationTest(Record):
    """A row of `permutations.csv`."""

    model: str
    target: str
    metric: str
    value: float
    """The score with the true targets, in the first repeat."""
    p: float
    p_family: float
    """Corrected for the number of targets, by the best score over them in each permutation."""

    @property
    def above_chance(self) -> bool:
        """A permutation test keeps its level where p equals it, as it can with 99 or 999 permutations."""
        return self.p_family <= LEVEL


class PatternRecord(Record):
    """An edge pattern of `patterns.parquet`, and whether its model predicts its target at all."""

    model: str
    target: str
    name: str
    """Its `target` in that file. It also names the class among more than two, and the view among several."""
    view: str = ""
    """The view whose edges it covers. It is empty where the dataset has no `views`."""
    points_to: str | None
    """The class whose score rises with an edge that has a positive value. Null for a continuous target."""
    metric: str | None
    p: float | None
    """That the score is no better than chance, corrected for the number of tests. Null where none can be made."""
    above_chance: bool
    """Only such a pattern is drawn. The others look as orderly, and are noise."""


class PatternPart(Record):
    """A row that sums up some of a pattern's edges."""

    model: str
    target: str
    """The pattern's `name`."""


class PatternMean(PatternPart):
    value: float
    """The mean of the pattern over these edges."""
    p: float | None
    """That permuted targets give such a mean, of either sign. Null, as is `q`, where no test could be made."""
    q: float | None
    """The false discovery rate, over all such rows of the model in the benchmark."""

    @property
    def found(self) -> bool:
        return self.q is not None and self.q < LEVEL


class NetworkPair(PatternMean):
    """A row of `networks.csv`: the edges between two networks, or within one. Each pair is listed once."""

    network_a: str
    network_b: str


class RegionStrength(PatternMean):
    """A row of `regions.csv`: the edges of one region. A pattern's rows are in the order of its regions."""

    region: str
    network: str | None
    strength: float
    """The mean absolute value of its edges, which is `positive` less `negative`."""
    positive: float
    """The mean of its edges, with the negative ones taken as 0."""
    negative: float
    """The mean of its edges, with the positive ones taken as 0."""


class NetworkSummary(PatternPart):
    """A row of `network_summary.csv`. `strength`, `positive` and `negative` are means over the network's regions."""

    network: str
    regions: int
    strength: float
    positive: float
    negative: float
    pairs_found: int
    """How many of its pairs have a q below 0.05."""


class Effort(TuningRecord):
    """What a search over a model's options cost, and how well its validation score held."""

    model: str
    test: float | None
    """Like `validation`, averaged over the targets."""


class ChosenOption(Record):
    """What was chosen for one option of a model, over all folds and targets. `run` holds each choice."""

    model: str
    option: str
    summary: str
    """In words, such as "0.7 (0.1 to 4)" for a median and range."""
    choices: int
    at_edge: int
    """How many of the choices lie at an end of the range that was searched."""


class LeftOut(Record):
    """Folds in which a metric has no meaning. They are left out for all models."""

    target: str
    metric: str
    folds: int
    of: int


class Standings(Record):
    """One benchmark's results. Its subjects, split and models, the failed ones too, are in `run`."""

    name: str
    baseline: str
    metrics: tuple[MetricRecord, ...]
    intervals: str
    """How the intervals were computed, as a sentence."""
    verdict: tuple[str, ...]
    """The sentences to lead with. They stay few, however many targets there are."""
    rankings: tuple[Ranking, ...]
    """For each kind of target: one on `(mean)` where the first metric has it, and else one per target."""
    scores: tuple[Score, ...]
    comparisons: tuple[Comparison, ...]
    pairs: tuple[Comparison, ...] = ()
    """Every pair of models in each ranking. `model` ranks above `baseline`, and `q` is Holm's over all of them."""
    curves: tuple[CurvePoint, ...] = ()
    permutations: tuple[PermutationTest, ...] = ()
    subgroups: tuple[SubgroupScore, ...] = ()
    subgroup_notes: tuple[str, ...] = ()
    """Sentences on the levels, scores and intervals that `subgroups` lacks."""
    patterns: tuple[PatternRecord, ...] = ()
    networks: tuple[NetworkPair, ...] = ()
    regions: tuple[RegionStrength, ...] = ()
    network_summary: tuple[NetworkSummary, ...] = ()
    tuning: tuple[Effort, ...] = ()
    selections: tuple[ChosenOption, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences on what to bear in mind: simulated data, metrics not given, choices at an edge, warnings from fits."""

    def unitless(self, metric: str) -> bool:
        return any(each.unitless for each in self.metrics if each.name == metric)


class Leaderboard(Record):
    """The results of a run, with its provenance. It holds aggregates alone."""

    format: int = FORMAT
    run: Run
    benchmarks: tuple[Standings, ...]
    """In the order of `run.benchmarks`."""

    def sections(self) -> list[tuple[BenchmarkRecord, Standings]]:
        """What was run and what came of it, for each benchmark."""
        return list(zip(self.run.benchmarks, self.benchmarks, strict=True))
