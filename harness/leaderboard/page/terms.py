"""What the page's terms mean. Each is explained beside the table or the verdict that uses it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..board import BIAS, Ranking
from ..methods import model_name
from ..numbers import joined
from ..section import Section, verdict_of

TERMS = {
    "95% interval": "the range of true values that fit these data",
    "p": "how often chance alone would give a result as extreme",
    "q": "a p value, corrected for the number of tests; below 0.05, chance alone is an unlikely explanation",
    "baseline": "the model that the others are tested against",
    "unclear": "these data cannot tell the two apart, which does not make them equal",
    "equivalent": "the difference is shown to be smaller than the margin",
    "margin": "the largest difference that the study says does not matter",
    "q_equivalent": "how often a true difference as large as the margin would look this small, corrected as q is",
    "clear lead": "the first model is better than every other, after correction for the number of pairs",
    "corrected p": "p, corrected for the number of targets",
    "covariance": "how much an edge rises with the model’s prediction",
    "strength": "the mean absolute covariance of the edges",
    BIAS: "the mean of predicted minus observed",
}


def metric_terms(sections: Sequence[Section], metrics: Iterable[str]) -> dict[str, str]:
    """In the words of each metric's plugin, where it has some."""
    known = {name: section for section in sections for name in section.metrics}

    def meaning(name: str) -> str:
        if name not in known:
            return TERMS[name]
        description = known[name].run.metrics.get(name)
        best = known[name].best(name)
        if not description:
            return f"a score of the predictions; {best}"
        # A name that only repeats the term explains nothing.
        opening = best if description.name == name.replace("-", " ") else f"{description.name}; {best}"
        return ". ".join([opening, *(one.removesuffix(".") for one in description.details[:1])])

    return {name: meaning(name) for name in metrics}


def ranking_terms(section: Section, rankings: Sequence[Ranking]) -> dict[str, str]:
    """Those that the rankings' sentences and tables use, but for their other metrics."""
    entries = [entry for ranking in rankings for entry in ranking.entries]
    tested = any(entry.comparison for entry in entries) or any(ranking.lead for ranking in rankings)
    used = ["95% interval"] * any(entry.score.low is not None for entry in entries) + ["q"] * tested
    return metric_terms([section], (ranking.metric for ranking in rankings)) | explained(*used)


def model_terms(section: Section) -> dict[str, str]:
    """What each model is, where its plugin says so. Those of one kind are named together."""
    alike = defaultdict(list)
    for model in section.record.models:
        if model.status == "done" and (name := model_name(section.record, model.name)):
            alike[f"{name}, after the transform {model.transform}" if model.transform else name].append(model.name)
    return {joined(models, 6): name for name, models in alike.items()}


def verdict_terms(ranking: Ranking) -> dict[str, str]:
    used = {word for entry in ranking.entries for word in verdict_of(entry).split(", ")}
    words = ("baseline", "unclear", "equivalent") if len(ranking.entries) > 1 else ()
    return explained(*(word for word in words if word in used))


def explained(*terms: str) -> dict[str, str]:
    return {term: TERMS[term] for term in terms}
