"""The results of one benchmark, in sentences. Every number is one of the leaderboard's."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..leaderboard.answers import stated
from ..leaderboard.board import MEAN, Comparison, Ranking, Score
from ..leaderboard.numbers import counted, joined
from ..leaderboard.rankings import by_metric, cautions
from ..leaderboard.section import Section
from .document import Exhibit, Prose, Statement
from .experiments import on_experiments
from .pointers import Pointers
from .wording import centre, ends, target_name

_MAX_DETAILED = 5
"""More models than this with one verdict are only named."""
_OUTCOMES = {
    "better": "{} significantly better",
    "worse": "{} significantly worse",
    "indistinguishable": "did not differ significantly",
    "untested": "could not be tested",
}
_CONTENTS = {
    "all-scores": "the scores on every metric",
    "chosen-values": "the chosen hyperparameters",
    "cost": "each model’s computing time",
    "each": "the scores of each model’s variants",
    "training": "the course of training",
}
"""By the kind of a table or figure that no sentence is about."""


def results_of(section: Section, exhibits: Sequence[Exhibit], heading: str) -> Iterator[Prose]:
    """It mentions each of the `exhibits`."""
    see = Pointers(exhibits)
    paragraphs: list[list[str | Statement]] = [list(_ranking(section, one, see)) for one in section.rankings]
    paragraphs = paragraphs or [["No model had a score."]]
    paragraphs[0][:0] = ["These results are from simulated data."] * section.simulated + list(cautions(section.record))
    paragraphs[-1] += [*_by_target(section, see), *_caveats(section)]
    paragraphs += on_experiments(section, see)
    paragraphs = [sentences for sentences in paragraphs if sentences]
    if others := see.remaining():
        contents = dict.fromkeys(_CONTENTS.get(one.kind, "further details") for one in others)
        text = f"We also report {joined(sorted(contents, key=lambda words: words not in _CONTENTS.values()))}"
        paragraphs[max(0, len(section.rankings) - 1)].append(Statement(text, see=others))
    yield from (Prose(heading, sentences) for sentences in paragraphs)


def _ranking(section: Section, ranking: Ranking, see: Pointers) -> Iterator[str | Statement]:
    best, about = ranking.entries[0].score, (ranking.target, ranking.metric)
    leaders = [entry.model for entry in ranking.entries if entry.rank == 1]
    place = "reached" if len(ranking.entries) == 1 else f"{'ranked' if len(leaders) == 1 else 'tied for'} first, with"
    yield Statement(
        f"For {target_name(section, *about)}, {joined(leaders)} {place} {_score(section, best)}",
        _interval(section, best) * (len(leaders) == 1),
        see("ranking", "scores", about=about),
    )
    baseline = next((entry for entry in ranking.entries if entry.outcome == "baseline"), None)
    if baseline and baseline.rank > 1:
        reached = f"The baseline, {baseline.model}, reached {_score(section, baseline.score)}"
        yield Statement(reached, _interval(section, baseline.score))
    elif not baseline:
        yield f"The baseline, {section.standings.baseline}, had no score, so no model was compared with it."
    compared = [entry.comparison for entry in ranking.entries if entry.comparison]
    named = f"the baseline {baseline.model}" if baseline and baseline.rank == 1 else "the baseline"
    yield from _against_baseline(section, compared, named, see("differences", about=about))
    yield from _equivalence(section, compared, see("equivalence", about=about))
    yield from _lead(section, ranking, see("all-pairs", "pairs", about=about))
    yield from _stacks(section, ranking)


def _score(section: Section, score: Score) -> str:
    return f"{section.symbol(score.metric)} = {centre(section, score)}"


def _interval(section: Section, row: Score | Comparison) -> str:
    return f"95% CI {within}" if (within := ends(section, row)) else ""


def _difference(section: Section, row: Comparison, p: str = "q") -> str:
    facts = f"difference {centre(section, row)}", _interval(section, row), stated(p, row.q) * (row.q is not None)
    return ", ".join(filter(None, facts))


def _listed(section: Section, rows: Sequence[Comparison]) -> str:
    if len(rows) > _MAX_DETAILED:
        return f"{counted(len(rows), 'model')} ({joined([row.model for row in rows])})"
    return joined([f"{row.model} ({_difference(section, row)})" for row in rows])


def _against_baseline(
    section: Section, compared: Sequence[Comparison], baseline: str, see: Sequence[Exhibit]
) -> Iterator[Statement]:
    clauses = []
    for outcome, words in _OUTCOMES.items():
        if rows := [row for row in compared if row.outcome == outcome]:
            clauses.append(f"{_listed(section, rows)} {words.format('was' if len(rows) == 1 else 'were')}")
    if clauses:
        clauses[-1] = "and " * (len(clauses) > 1) + clauses[-1]
        yield Statement(f"Compared with {baseline}, {'; '.join(clauses)}", see=see)


def _equivalence(section: Section, compared: Sequence[Comparison], see: Sequence[Exhibit]) -> Iterator[Statement]:
    if not (tested := [row for row in compared if row.q_equivalent is not None]):
        return
    within = f"Within a margin of {tested[0].margin:g} in {section.symbol(tested[0].metric)}"
    if not (found := [f"{row.model} ({stated('q', row.q_equivalent)})" for row in tested if row.equivalent]):
        yield Statement(f"{within}, no model was shown to be equivalent to the baseline", see=see)
    else:
        others = ", and no other model was shown to be" * (len(found) < len(tested))
        was = "was" if len(found) == 1 else "were"
        yield Statement(f"{within}, {joined(found)} {was} equivalent to the baseline{others}", see=see)


def _lead(section: Section, ranking: Ranking, see: Sequence[Exhibit]) -> Iterator[Statement]:
    """With two models in all, the comparison with the baseline has said it already."""
    lead = ranking.lead
    if not lead or lead.status == "untested" or (len(section.standings.pairs) == 1 and section.comparisons):
        return
    q = {row.baseline: row.q for row in section.pairs(ranking) if row.model == lead.leader and row.q is not None}
    start = f"After Holm’s correction over all pairs of models, {lead.leader}"
    if lead.status == "clear":
        yield Statement(
            f"{start} was better than every other model", stated("largest adjusted p", max(q.values())), see
        )
        return
    clauses = [f"was better than {joined(lead.beaten)}"] * bool(lead.beaten)
    clauses += [f"could not be distinguished from {_either(lead.contenders)}"] * bool(lead.contenders)
    clauses += [f"could not be tested against {_either(lead.untested)}"] * bool(lead.untested)
    least = min((q[model] for model in lead.contenders), default=None)
    aside = "" if least is None else stated(f"{'smallest ' * (len(lead.contenders) > 1)}adjusted p", least)
    text = f"{start} {', but '.join(clauses[:2]) if lead.beaten else clauses[0]}"
    yield Statement(", and ".join([text, *clauses[1 + bool(lead.beaten) :]]), aside, see)
    if lead.equivalent:
        yield Statement(f"By the same correction, it was equivalent to {joined(lead.equivalent)}")


def _either(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}" if 1 < len(names) <= 10 else joined(names)


def _stacks(section: Section, ranking: Ranking) -> Iterator[Statement]:
    """Whether combining models added to each of them."""
    pairs = {frozenset((row.model, row.baseline)): row for row in section.pairs(ranking)}
    for stack in [model for model in section.record.models if model.members][:_MAX_DETAILED]:
        gained, others = list[str](), list[str]()
        for member in stack.members[:_MAX_DETAILED]:
            if (row := pairs.get(frozenset((stack.name, member)))) and row.test:
                words = (
                    f"{member} "
                    f"({_difference(section, row if row.model == stack.name else _reversed(row), 'adjusted p')})"
                )
                (gained if row.differs and row.model == stack.name else others).append(words)
        clauses = [f"significantly better than {joined(gained)}"] * bool(gained)
        clauses += [f"not significantly better than {_either(others)}"] * bool(others)
        if clauses:
            start = f"Against its members, and after Holm’s correction, the combination {stack.name} was"
            yield Statement(f"{start} {', but '.join(clauses)}")


def _reversed(row: Comparison) -> Comparison:
    low, high = (None if end is None else -end for end in (row.high, row.low))
    return row.model_copy(update={"difference": -row.difference, "low": low, "high": high})


def _by_target(section: Section, see: Pointers) -> Iterator[str | Statement]:
    for metric, rankings in by_metric(section.standings.rankings).items():
        name = section.symbol(metric)
        unreported = sum(ranking not in section.rankings for ranking in rankings)
        if unreported:
            wins = Counter(entry.model for ranking in rankings for entry in ranking.entries if entry.rank == 1)
            places = joined([f"{model} for {times:,}" for model, times in wins.most_common()])
            yield f"For {counted(unreported, 'further target')}, the scores are given only in the tables."
            yield f"Over all {counted(len(rankings), 'target')}, the best {name} was that of {places}."
        rows = [
            row for row in section.standings.comparisons if row.metric == metric and row.target != MEAN and row.test
        ]
        if rows and (unreported or rankings[0].target == MEAN):
            targets = counted(len({row.target for row in rows}), "target")
            text = f"Of the {targets}, each compared with the baseline by {name}, {_tally(rows)}"
            yield Statement(text, see=see("target-differences", "by-target", about=(metric,)))


def _tally(rows: Sequence[Comparison]) -> str:
    counts = Counter((row.model, row.outcome) for row in rows if row.differs)
    models = list(dict.fromkeys(row.model for row in rows))
    ways = {
        model: [f"{way} on {counts[model, way]:,}" for way in ("better", "worse") if counts[model, way]]
        for model in models
    }
    clauses = [f"{model} was significantly {joined(own)}" for model, own in ways.items() if own]
    if alike := [model for model, own in ways.items() if not own]:
        clauses.append(f"{joined(alike)} differed on none" if clauses else "no model differed significantly on any")
    return "; ".join(clauses)


def _caveats(section: Section) -> Iterator[str]:
    models = section.record.models
    if names := section.transductive:
        yield f"The scores of {joined(names)} are transductive, since training used the test subjects’ connectomes."
    for status, why in ("failed", "because the fitting failed"), ("not run", "because no fit was run"):
        if names := [model.name for model in models if model.status == status]:
            yield f"There is no score for {joined(names)}, {why}."
