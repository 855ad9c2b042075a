"""What changed between two leaderboards, and whether anything got worse."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ..interface.faults import InputError
from ..interface.sketches import same_but_for_rounding
from ..results.record import BenchmarkRecord
from ..scoring.direction import as_loss
from .blocks import Block, Heading, Items, Paragraph, table
from .board import Leaderboard, Score, Standings
from .files import read_leaderboard
from .markdown import to_markdown
from .numbers import counted, joined, number
from .outline import why_absent
from .verdict_changes import verdict_changes

Section = tuple[BenchmarkRecord, Standings]
Verdict = Literal["vanished", "worsened", "improved", "new", "within tolerance", "same"]
ORDER = get_args(Verdict)
_ROUNDING = 1e-6
"""The share of a score that counts as rounding. Edges are float32, which holds about seven digits."""


@dataclass(frozen=True)
class Difference:
    markdown: str
    status: Literal[0, 1, 2]
    """1 where a model vanished or fell by more than the tolerance, and 2 where the data or splits differ."""


@dataclass(frozen=True)
class Change:
    """Of one score that ranks a model."""

    model: str
    target: str
    metric: str
    verdict: Verdict
    old: float | None
    new: float | None
    tolerance: float | None = None


def diff(old: Path, new: Path, tolerance: float | None = None) -> Difference:
    """Without a `tolerance`, each score may fall by half the width of its old interval."""
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"--tolerance is {tolerance}. Give a number of 0 or more, in the first metric's units.")
    before, after = _by_name(read_leaderboard(old)), _by_name(read_leaderboard(new))
    blocks: list[Block] = []
    unlike, worse = [], []
    for name in before | after:
        blocks.append(Heading(name))
        if name in before and name in after and (parts := _unlike(before[name][0], after[name][0])):
            unlike.append(name)
            blocks.append(Paragraph(f"The {parts} differ, so the scores cannot be compared."))
            continue
        changes = sorted(_changes(before.get(name), after.get(name), tolerance), key=lambda c: ORDER.index(c.verdict))
        worse += [change for change in changes if change.verdict in ("vanished", "worsened")]
        blocks += _describe(changes, after.get(name), is_new=name not in before)
        if name in after:
            blocks += verdict_changes(before[name][1] if name in before else None, after[name][1])
    lines = [f"The data or splits differ in {joined(unlike)}."] if unlike else []
    for verdict, words in (("vanished", "lost a score"), ("worsened", "got worse by more than the tolerance")):
        if models := list(dict.fromkeys(change.model for change in worse if change.verdict == verdict)):
            lines.append(f"{joined(models)} {words}.")
    summary = Paragraph(" ".join(lines) or "No model vanished, or got worse by more than the tolerance.")
    markdown = to_markdown([Heading("Changes to the leaderboard", 1), summary, *blocks])
    return Difference(markdown, 2 if unlike else 1 if worse else 0)


def _by_name(board: Leaderboard) -> dict[str, Section]:
    return {benchmark.name: (benchmark, standings) for benchmark, standings in board.sections()}


def _unlike(old: BenchmarkRecord, new: BenchmarkRecord) -> str:
    differs = {"data": not _same_data(old, new), "splits": old.split.fingerprint != new.split.fingerprint}
    return joined([part for part in differs if differs[part]])


def _same_data(old: BenchmarkRecord, new: BenchmarkRecord) -> bool:
    """Edges may differ by rounding. A view that only one of the runs used does not count."""
    same_views = all(
        one.fingerprint == other.fingerprint or same_but_for_rounding(one.sketch, other.sketch)
        for one in old.views
        for other in new.views
        if one.name == other.name
    )
    return same_views and (
        old.data_fingerprint == new.data_fingerprint
        or (old.phenotype_fingerprint == new.phenotype_fingerprint and same_but_for_rounding(old.sketch, new.sketch))
    )


def _changes(old: Section | None, new: Section | None, tolerance: float | None) -> Iterator[Change]:
    now = {(score.model, score.target, score.metric): score.value for score in new[1].scores} if new else {}
    metrics = {metric.name: metric for metric in old[1].metrics} if old else {}
    for score in _ranked(old):
        key = score.model, score.target, score.metric
        if key not in now:
            yield Change(*key, "vanished", score.value, None)
            continue
        half_width = 0 if score.low is None or score.high is None else (score.high - score.low) / 2
        allowed = half_width if tolerance is None else tolerance
        before, after = (as_loss(metrics[score.metric], each) for each in (score.value, now[key]))
        gain = before - after
        # Other workers or another processor may change the rounding.
        rounding = _ROUNDING * max(abs(score.value), abs(now[key]))
        verdict: Verdict = "same" if abs(gain) <= rounding else "within tolerance"
        if abs(gain) > allowed + rounding:
            verdict = "improved" if gain > 0 else "worsened"
        yield Change(*key, verdict, score.value, now[key], allowed)
    known = {score.model for score in _ranked(old)}
    for score in _ranked(new):
        if score.model not in known:
            yield Change(score.model, score.target, score.metric, "new", None, score.value)


def _ranked(section: Section | None) -> list[Score]:
    return [entry.score for ranking in section[1].rankings for entry in ranking.entries] if section else []


def _describe(changes: Sequence[Change], new: Section | None, *, is_new: bool) -> Iterator[Block]:
    if is_new or new is None:
        yield Paragraph("This benchmark is new." if is_new else "This benchmark is gone.")
    rows = [
        (
            *(change.model, change.target, change.metric, number(change.old), number(change.new)),
            number(None if change.old is None or change.new is None else change.new - change.old, signed=True),
            *(number(change.tolerance), change.verdict),
        )
        for change in changes
        if change.verdict != "same"
    ]
    if rows:
        header = "model", "target", "metric", "old", "new", "change", "tolerance", "verdict"
        yield from table(header, rows, 3, "the two scores.csv files")
    if same := len(changes) - len(rows):
        yield Paragraph(f"{counted(same, 'score')} did not change.")
    if new and (absent := [model for model in new[0].models if model.status in ("failed", "not run")]):
        yield Items([why_absent(model) for model in absent])
