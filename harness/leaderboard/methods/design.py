"""How the subjects were divided, outside and inside, and what was done about confounds."""

from collections.abc import Iterator

from ...results.record import BenchmarkRecord, SplitRecord
from ..numbers import counted, joined
from ..section import Section
from .passage import Passage, all_of, passage, span


def on_design(section: Section) -> Passage:
    """The folds, their stratification or matching, the groups, the inner folds and the confounds."""
    record = section.record
    sentences = [*_outer(record), *_inner(record.split), *_confounds(record), *_seeds(record)]
    return passage("Design", sentences, record.split.plugin_description)


def _outer(record: BenchmarkRecord) -> Iterator[str]:
    split, described = record.split, record.split.plugin_description
    parts = {"training": split.train, "validation": split.validation, "test": split.test}
    sizes = f", with {joined([f'{count:,} {part}' for part, count in parts.items() if count])} subjects"
    citations = described.cited_name.removeprefix(described.name) if described else ""
    yield f"The design was {split.description}{citations}{sizes * (split.design == 'holdout')}."
    yield from described.details if described else ()
    if split.design == "holdout":
        yield f"The parts were matched on {all_of(split.stratified_by)}." * bool(split.stratified_by)
    elif split.stratified_by:
        yield f"The folds were stratified by {all_of(split.stratified_by)}."
    elif described:
        yield "The folds were not stratified."
    yield from split.notes
    if record.grouped_by:
        yield (
            f"Subjects who shared a value of {' or '.join(record.grouped_by)} formed a group, and none of the "
            f"{counted(record.groups, 'group')} was ever divided by an outer or an inner split."
        )
    if sum(model.status == "done" for model in record.models) > 1:
        yield "All models had the same subjects and splits."


def _inner(split: SplitRecord) -> Iterator[str]:
    chosen = "Where a model had hyperparameters to choose, it chose them"
    if split.validation:
        yield f"{chosen} on the validation subjects, and its final fit used the training subjects alone."
    elif split.inner_folds:
        which = ", which were the remaining outer folds" * split.reuses_folds
        yield f"{chosen} within each training set, over {span(split.inner_folds)} inner folds{which}."
        yield "Its final fit then used the whole training set."
    yield "No test subject’s target was used for fitting or for any choice."


def _confounds(record: BenchmarkRecord) -> Iterator[str]:
    if record.confounds:
        yield (
            f"We regressed {all_of(record.confounds)} from the {record.residualize} by least squares, with "
            "coefficients that were estimated on the training subjects and applied unchanged to the test subjects."
        )
        yield "All scores are therefore of the residuals." * (record.residualize == "targets")


def _seeds(record: BenchmarkRecord) -> Iterator[str]:
    done = [model for model in record.models if model.status == "done" and record.split.design == "holdout"]
    if several := [model for model in done if model.trainings > 1]:
        names = all_of(model.name for model in several)
        yield f"We trained {names} {several[0].trainings} times with different seeds, and averaged the scores."
    if single := [model.name for model in done if model.trainings == 1 and not model.deterministic]:
        yield f"We trained {all_of(single)} once, so the intervals and tests leave out any variation between seeds."
