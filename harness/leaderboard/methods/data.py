"""Where the data came from, who was left out and by what rule, and what was predicted."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from ...results.record import DatasetRecord, InputRecord, TargetRecord
from ..numbers import counted, joined
from ..outline import on_connectomes
from ..rankings import cautions
from ..section import Section
from .passage import Passage, all_of, passage
from .scopes import merged
from .written import written_table

_MAX_DETAILED_TARGETS = 8

_REASONS = {
    r"no phenotypes": "who had no phenotypes",
    r"no connectome(.*)": "who had no connectome{}",
    r"no features(.*)": "who had no features{}",
    r"more than half of the (\w+) missing(.*)": "who lacked more than half of the {}{}",
    r"excluded": "who were on a list of exclusions",
    r"no required column (.*)": "who had no value for {}",
    r"no confound (.*)": "who had no value for the confound {}",
    r"no group (.*)": "who had no value for the grouping variable {}",
    r"no fold in the given split": "who had no place in the given split",
    r"no target": "who had no value for any target",
}
"""The core's reasons in `BenchmarkRecord.dropped`, in words."""


def on_data(section: Section) -> Iterator[Passage]:
    first, *others = section.datasets
    read = merged({view: list(_inputs(section, view)) for view in section.record.inputs}, "view")
    if views := [view.name for view in section.record.views]:
        read.insert(0, f"We used the view{'s' * (len(views) > 1)} {all_of(views)} of each subject’s data.")
    yield passage("Data", [*_source(first), *read, *_default_view(section)], first.description)
    yield from (passage("Data", _source(dataset), dataset.description) for dataset in others)


def _inputs(section: Section, view: str) -> Iterator[str]:
    record, one = section.record, section.record.inputs[view]
    yield from one.how_read
    alone = {field: getattr(one, field) for field in InputRecord.model_fields} | {"views": (), "near_copies": 0}
    if changes := [sentence.removesuffix(".") for sentence in on_connectomes(record.model_copy(update=alone))]:
        yield f"In preparing the data, {'; and '.join(changes)}."
    yield f"The analysis used {section.sizes[view]}."
    yield from ["The features were standardised on each fold’s training subjects."] * bool(one.features)


def _default_view(section: Section) -> Iterator[str]:
    unnamed = {recipe.name for recipe in section.record.recipes if not (recipe.views or recipe.members)}
    default = next((model.views[0] for model in section.record.models if model.name in unnamed and model.views), "")
    if default and len(section.record.views) > 1:
        yield f"Where a model’s view is not stated, any imaging features came from the view {default}."


def on_subjects(section: Section) -> Passage:
    """Who was left out and by what rule, and what was predicted from those who remained."""
    record = section.record
    copies = record.model_copy(update={"views": (), "dropped_regions": 0, "unshared_regions": 0, "missing_edges": 0})
    return passage(
        "Subjects and targets", [*_exclusions(section), *_targets(section), *on_connectomes(copies), *cautions(record)]
    )


def _source(dataset: DatasetRecord) -> Iterator[str]:
    if dataset.description:
        yield f"The dataset {dataset.name} came from {dataset.description.cited_name}."
        yield from dataset.description.details
    else:
        yield f"The dataset {dataset.name} was read by the plugin {dataset.plugin}."
        yield f"Its source asks for this credit: {dataset.credit}" * bool(dataset.credit)
    yield "These data are simulated, and say nothing about brains." * dataset.simulated


def _exclusions(section: Section) -> Iterator[str]:
    record = section.record
    conditions = written_table(section.run, "benchmarks", record.name, "where")
    if not (dropped := {reason: count for reason, count in record.dropped.items() if count}):
        yield f"All {counted(record.subjects, 'subject')} were included."
        return
    reasons = [f"{count:,} {_why(reason, conditions)}" for reason, count in dropped.items()]
    listed = "; ".join([*reasons[:-1], f"and {reasons[-1]}"]) if len(reasons) > 2 else " and ".join(reasons)
    total = counted(record.subjects + sum(dropped.values()), "subject")
    yield f"Of {total}, we excluded {listed}, which left {record.subjects:,}."
    yield "Each is counted under the first rule that applied." * (len(reasons) > 1)


def _why(reason: str, conditions: dict[str, JsonValue]) -> str:
    if (column := reason.removeprefix("outside where.")) != reason:
        return f"whose {column} was {_failing(conditions.get(column))}"
    found = ((re.fullmatch(pattern, reason, re.DOTALL), words) for pattern, words in _REASONS.items())
    return next((words.format(*match.groups()) for match, words in found if match), f"for the reason “{reason}”")


def _failing(condition: JsonValue) -> str:
    """The values that fail a condition of `where`. One that may name subjects is stored as an ellipsis."""
    if condition in (None, "…"):
        return "not among the selected values"
    table = condition if isinstance(condition, dict) else {"values": condition}
    ways = [
        f"{words} {table[key]}" for key, words in (("min", "below"), ("max", "above")) if table.get(key) is not None
    ]
    if (values := table.get("values")) is not None:
        kept = [str(value) for value in (values if isinstance(values, list) else [values])]
        ways.append(f"other than {kept[0]}" if len(kept) == 1 else f"none of {joined(kept, 20)}")
    return f"{', '.join(ways)} or missing" if ways else "missing"


def _targets(section: Section) -> Iterator[str]:
    record = section.record
    targets = [target.published() for target in record.targets]
    kinds = dict.fromkeys("features" if one.features else "connectomes" for one in record.inputs.values())
    source = f"from the {'simulated ' * section.simulated}{' and '.join(kinds)}"
    if len(targets) <= _MAX_DETAILED_TARGETS:
        yield f"We predicted {all_of(_target(one, record.subjects) for one in targets)} {source}."
    else:
        classed = sum(bool(one.classes) for one in targets)
        counts = f" ({len(targets) - classed:,} continuous and {classed:,} categorical)" * (0 < classed < len(targets))
        yield f"We predicted {counted(len(targets), 'target')}{counts} {source}."
        if (fewest := min(one.subjects for one in targets)) < record.subjects:
            yield f"Each target was known for at least {counted(fewest, 'subject')}."
    if any(one.subjects < record.subjects for one in targets) and len(targets) > 1:
        yield "A subject who lacked a target was left out of that target alone."


def _target(target: TargetRecord, subjects: int) -> str:
    facts = [f"known for {target.subjects:,}"] * (target.subjects < subjects)
    if target.class_sizes and len(target.classes) <= _MAX_DETAILED_TARGETS:
        sizes = zip(target.classes, target.class_sizes, strict=True)
        facts = [joined([f"{size:,} in class {label}" for label, size in sizes])]
    elif target.classes:
        facts.append(f"{len(target.classes):,} classes")
    return f"{target.name} ({'; '.join(facts)})" if facts else target.name
