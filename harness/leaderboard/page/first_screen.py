"""What a reader sees first: the task, who leads, whether that lead is real, and what to beware of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..answers import lead_answer
from ..board import MEAN, Ranking
from ..numbers import ABSENT, counted, joined
from ..outline import why_absent
from ..rankings import cautions, no_baseline
from ..section import Section
from .html_table import Cell, HtmlTable
from .score_tables import marked_score

_MAX_NAMED = 4
_MAX_COLUMNS = 30


def task(section: Section) -> str:
    """What is predicted from what, and how it is tested."""
    record, sizes = section.record, list(section.sizes.values())
    size = f"{len(sizes)} views" if len(sizes) > 1 else sizes[0]
    verb = "is" if len(record.targets) == 1 else "are"
    names = list(dict.fromkeys(dataset.name for dataset in section.datasets))
    datasets = f"the dataset{'s' * (len(names) > 1)} {joined(names)}"
    design = [
        record.split.description,
        *[f"trained on {record.dataset} and tested on {record.test_dataset}"] * bool(record.test_dataset),
        *[f"grouped by {joined(record.grouped_by)}"] * bool(record.grouped_by),
        *[f"adjusted for {joined(record.confounds)}"] * bool(record.confounds),
    ]
    return (
        f"{_targets(section)} {verb} predicted from the {_inputs(section)} ({size}) of "
        f"{counted(record.subjects, 'subject')} in {datasets}. Design: {'; '.join(design)}."
    )


def findings(section: Section) -> list[tuple[str, bool]]:
    """The verdict, less its cautions and its sentences on single models. Each comes with whether it is a headline."""
    leads = {ranking.verdict[0] for ranking in section.rankings}
    elsewhere = {*cautions(section.record), *(one for each in section.rankings for one in against_baseline(each))}
    elsewhere.discard(no_baseline(section.record))
    kept = [sentence for sentence in section.standings.verdict if sentence not in elsewhere]
    return [(sentence, not place or sentence in leads) for place, sentence in enumerate(kept)]


def against_baseline(ranking: Ranking) -> Sequence[str]:
    """The sentences of a ranking's verdict that follow those on its leader."""
    return ranking.verdict[1 + bool(ranking.lead) :]


def warnings(section: Section) -> Iterator[str]:
    yield from cautions(section.record)
    yield from (why_absent(model) for model in section.record.models if model.status != "done")
    yield from _on_transduction(section)


def shared_warnings(sections: Sequence[Section]) -> list[str]:
    """Those of all benchmarks, in brief. Each is said once, with where it holds."""
    where = defaultdict(list)
    for section in sections:
        record = section.record
        untested = [one for one in section.standings.verdict if one == no_baseline(record)]
        failed = [model.name for model in record.models if model.status == "failed"]
        others = [name for name in failed if not (untested and name == record.baseline)]
        for sentence in (
            *cautions(record),
            *untested,
            *[f"{joined(others)} failed."] * bool(others),
            *_on_transduction(section),
        ):
            where[sentence].append(record.name)
    return [
        f"In {'every benchmark' if len(names) == len(sections) else joined(names)}: {sentence}"
        for sentence, names in where.items()
    ]


def overview_table(sections: Sequence[Section]) -> HtmlTable:
    """A row for each ranking, and a column for each model."""
    models = overview_models(sections)[:_MAX_COLUMNS]
    rows = []
    for number, section in enumerate(sections, 1):
        rankings: Sequence[Ranking | None] = section.rankings
        rows += [_overview_row(section, f"#benchmark-{number}", ranking, models) for ranking in rankings or [None]]
    heads = ["Benchmark", "Predicts", "First place", "Metric", "Baseline", *models]
    return HtmlTable("All models in all benchmarks", heads, rows)


def overview_models(sections: Sequence[Section]) -> list[str]:
    """Leaders come first if not all have room."""
    models = list(dict.fromkeys(model.name for section in sections for model in section.record.models))
    leaders = {ranking.entries[0].model for section in sections for ranking in section.rankings}
    return models if len(models) <= _MAX_COLUMNS else sorted(models, key=lambda model: model not in leaders)


def _overview_row(section: Section, link: str, ranking: Ranking | None, models: Sequence[str]) -> list[Cell | str]:
    entries = {entry.model: entry for entry in ranking.entries} if ranking else {}
    statuses = {model.name: model.status for model in section.record.models if model.status in ("failed", "not run")}
    leaders = [entry.model for entry in entries.values() if entry.rank == 1]
    lead = lead_answer(ranking.lead).words if ranking and ranking.lead else "only model" if ranking else ""
    target = _ranked_target(section, ranking) if ranking else _targets(section)
    source = f"from {_inputs(section)} of {counted(section.record.subjects, 'subject')}"
    return [
        Cell(section.record.name, link=link, note="simulated data" * section.simulated),
        Cell(target, style="wraps", note=source),
        Cell(joined(leaders, 2) or "no score", style="strong", note=lead),
        ranking.metric if ranking else ABSENT,
        section.record.baseline,
        *(
            marked_score(section, entries[model].score, leads=model in leaders)
            if model in entries
            else Cell(statuses.get(model, ABSENT), style="worse" if statuses.get(model) == "failed" else "muted")
            for model in models
        ),
    ]


def _on_transduction(section: Section) -> Iterator[str]:
    if models := section.transductive:
        verb, they = ("is", "it") if len(models) == 1 else ("are", "they")
        yield f"{joined(models)} {verb} transductive: {they} saw the test subjects’ connectomes, but not their targets."


def _ranked_target(section: Section, ranking: Ranking) -> str:
    if ranking.target != MEAN:
        return ranking.target
    names = list(dict.fromkeys(key[1] for key in section.scores if key[2] == ranking.metric and key[1] != MEAN))
    return f"{joined(names) if len(names) <= 2 else counted(len(names), 'target')} (mean)"


def _targets(section: Section) -> str:
    names = [target.name for target in section.record.targets]
    return joined(names) if len(names) <= _MAX_NAMED else counted(len(names), "target")


def _inputs(section: Section) -> str:
    kinds = dict.fromkeys("features" if one.features else "connectomes" for one in section.record.inputs.values())
    return " and ".join(kinds)
