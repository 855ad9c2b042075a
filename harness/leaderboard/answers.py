"""What each test found, in plain words. Every display takes its wording from here."""

from typing import NamedTuple

from .board import LEVEL, Comparison, Lead, MetricRecord, PermutationTest, RankedModel, SubgroupScore
from .numbers import ABSENT, number, probability


class Answer(NamedTuple):
    words: str
    """For a cell of a table."""
    sentence: str


QUESTIONS = {
    "comparisons": "Is each model better or worse than the baseline?",
    "equivalence": "Is each model as good as the baseline, to within the margin?",
    "lead": "Is the first model better than all the others?",
    "pairs": "Which models differ from each other?",
    "permutations": "Does each model predict better than chance?",
    "subgroups": "Does a model score differently in some subgroups?",
}
"""What each test asks."""

_OUTCOMES = {"baseline": "baseline", "better": "better", "worse": "worse", "indistinguishable": "unclear"}


def verdict_words(row: Comparison | RankedModel) -> str:
    """One of baseline, better, worse, unclear, equivalent, "better, equivalent" and "worse, equivalent", or a dash."""
    comparison = row.comparison if isinstance(row, RankedModel) else row
    if comparison and comparison.equivalent:
        return f"{comparison.outcome}, equivalent" if comparison.differs else "equivalent"
    return _OUTCOMES.get(row.outcome, ABSENT)


def comparison_answer(row: Comparison, metric: MetricRecord, other: str | None = None) -> Answer:
    """For a row of `comparisons` or `pairs`. `other` stands for its `baseline`, as in "the baseline krr"."""
    return Answer(verdict_words(row), _compared(row, metric, other or row.baseline))


def lead_answer(lead: Lead) -> Answer:
    words = {"clear": "clear lead", "unclear": "no clear lead", "untested": "lead not tested"}
    return Answer(words[lead.status], lead.sentence)


def permutation_answer(test: PermutationTest) -> Answer:
    p = stated("corrected p", test.p_family)
    if test.above_chance:
        return Answer("above chance", f"{test.model} predicts {test.target} better than chance ({p}).")
    return Answer("unclear", f"On {test.target}, {test.model} cannot be told from chance ({p}).")


def subgroup_answer(row: SubgroupScore) -> Answer:
    """For any one level of a column, since the test is of all its levels."""
    score, levels = f"The {row.metric} of {row.model} on {row.target}", f"the levels of {row.column}"
    if row.p is None:
        return Answer(ABSENT, f"{score} was not compared between {levels}.")
    p = stated("uncorrected p", row.p)
    if row.p < LEVEL:
        return Answer("differs", f"{score} differs between {levels} ({p}).")
    return Answer("unclear", f"{score} is not shown to differ between {levels} ({p}).")


def stated(name: str, p: float | None) -> str:
    """Such as "q = 0.012" or "q < 0.001"."""
    shown = probability(p)
    return f"{name} < {shown[1:]}" if shown.startswith("<") else f"{name} = {shown}"


def _compared(row: Comparison, metric: MetricRecord, other: str) -> str:
    q, q_equivalent = stated("q", row.q), stated("q_equivalent", row.q_equivalent)
    within = f"within the margin of {row.margin or 0:g}"
    if row.differs:
        found = f"{row.model} is {row.outcome} than {other}, by {_amount(row.difference, metric)} ({q})"
        return f"{found}, but equivalent to it: that is {within} ({q_equivalent})." if row.equivalent else f"{found}."
    if row.equivalent:
        return f"{row.model} is equivalent to {other}: the difference in {row.metric} is {within} ({q_equivalent})."
    if row.outcome == "untested":
        return f"{row.model} was not tested against {other}: no test is valid here."
    found = f"{row.model} cannot be told apart from {other} ({q})"
    if row.q_equivalent is not None:
        found += f", nor shown to be {within} ({q_equivalent})"
    gain = row.high if metric.higher_is_better else row.low and -row.low
    if gain is None:
        return f"{found}."
    return f"{found}; the interval allows {f'a gain of at most {_amount(gain, metric)}' if gain > 0 else 'no gain'}."


def _amount(difference: float, metric: MetricRecord) -> str:
    """Never rounded to nothing."""
    return number(abs(difference), unitless=metric.unitless and abs(difference) >= 0.001)
