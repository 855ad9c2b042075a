"""Tests every pair of models in each ranking, and says from those tests whether first place is more than chance."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

from ..interface.limits import MAX_PAIRS
from ..interface.metrics import Comparator, Metric
from ..scoring.comparisons import holm
from .answers import stated
from .board import Comparison, Lead
from .numbers import counted, joined
from .rows import ByModel, compared_rows

Orders = Mapping[tuple[str, str], Sequence[str]]
"""By the target and the metric of each ranking, its models from the best to the worst."""


def count_pairs(orders: Orders, metrics: Mapping[str, Metric]) -> int:
    return sum(math.comb(len(models), 2) for (_, metric), models in orders.items() if not metrics[metric].best_at_zero)


def pair_rows(
    orders: Orders,
    results: ByModel,
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
    margins: Mapping[str, float],
) -> tuple[Comparison, ...]:
    """A leader is picked after the fact, in each ranking. So all pairs of all rankings are one family."""
    count = count_pairs(orders, metrics)
    wanted = [
        (target, metric, better, worse)
        for (target, metric), models in orders.items()
        for better, worse in combinations(models, 2)
        if not metrics[metric].best_at_zero and (count <= MAX_PAIRS or better == models[0])
    ]
    correct = partial(holm, omitted=count - len(wanted))
    return tuple(compared_rows(wanted, results, metrics, comparators, margins, correct))


def judge_lead(models: Sequence[str], pairs: Sequence[Comparison], count: int) -> Lead | None:
    """For one ranking's `models`, best first, and its `pairs`. The benchmark has `count` pairs in all."""
    leader, *others = models
    if not others:
        return None
    against = {pair.baseline: pair for pair in pairs if pair.model == leader and pair.q is not None}
    beaten = tuple(model for model, pair in against.items() if pair.outcome == "better")
    lead = Lead(
        leader=leader,
        status="clear" if len(beaten) == len(others) else "unclear" if against else "untested",
        beaten=beaten,
        contenders=tuple(model for model in against if model not in beaten),
        untested=tuple(model for model in others if model not in against),
        equivalent=tuple(pair.baseline for pair in pairs if pair.model == leader and pair.equivalent),
        sentence="",
    )
    return lead.model_copy(
        update={"sentence": " ".join(_sentences(lead, against, count, pairs[0].margin if pairs else None))}
    )


def _sentences(lead: Lead, against: Mapping[str, Comparison], count: int, margin: float | None) -> Iterator[str]:
    corrected = f", corrected over {counted(count, 'pair')} of models" * (count > 1)
    if lead.status == "untested":
        yield "The lead was not tested: no test is valid here."
    elif lead.status == "clear":
        q = stated("q", max(pair.q or 0 for pair in against.values()))
        rest = lead.beaten[0] if len(against) == 1 else "every other model"
        shown = q if len(against) == 1 else q.replace(" = ", " at most ")
        yield f"The lead is clear: {lead.leader} is better than {rest} ({shown}{corrected})."
    elif lead.contenders:
        q = stated("q", min(against[model].q or 0 for model in lead.contenders))
        shown = q if len(lead.contenders) == 1 else q.replace(" = ", " at least ")
        rivals = joined(lead.contenders)
        yield f"The lead is not clear: {rivals} cannot be told apart from {lead.leader} ({shown}{corrected})."
    if lead.untested and against:
        opening = "" if lead.contenders else "The lead is not clear: "
        yield f"{opening}{lead.leader} was not tested against {joined(lead.untested)}."
    if lead.equivalent:
        verb = "is" if len(lead.equivalent) == 1 else "are"
        yield f"{joined(lead.equivalent)} {verb} equivalent to {lead.leader}, within the margin of {margin:g}."
