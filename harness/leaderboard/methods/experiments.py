"""The analyses beyond the comparison of models: subgroups, permutations, learning curves and patterns."""

from collections.abc import Iterator

from ...interface.references import FREEDMAN_LANE, HAUFE, SIMES
from ..numbers import counted
from ..section import Section
from .passage import Passage, all_of, passage, span


def on_experiments(section: Section) -> Iterator[Passage]:
    for sentences in _subgroups, _permutations, _curves, _patterns:
        yield passage("Further analyses", sentences(section))


def _subgroups(section: Section) -> Iterator[str]:
    rows = section.standings.subgroups
    if columns := dict.fromkeys(row.column for row in rows):
        yield f"The same predictions were also scored within each level of {all_of(columns)}."
        if section.record.split.folds > 1:
            yield "For this, the test folds were pooled, after the differences between folds had been removed."
    if any(row.p is not None for row in rows):
        yield (
            "Each level was compared with the mean of the others by a t test with jackknife standard errors, and these "
            f"tests were combined into one p value by Simes’s rule ({SIMES})."
        )
        yield "These p values were not corrected for the number of models, targets, metrics or variables."


def _permutations(section: Section) -> Iterator[str]:
    record, tests = section.record, section.standings.permutations
    if not tests:
        return
    # Wherever the confounds are regressed, a continuous target keeps its link to them.
    as_residuals = {section.metrics[test.metric].kind == "continuous" and bool(record.confounds) for test in tests}
    if len(as_residuals) > 1:
        permuted = f"class labels and of the continuous targets’ residuals ({FREEDMAN_LANE})"
    else:
        permuted = f"targets’ residuals ({FREEDMAN_LANE})" if True in as_residuals else "targets"
    yield (
        f"We tested {all_of(dict.fromkeys(test.model for test in tests))} against chance by repeating the whole fit, "
        f"with any choice of hyperparameters, on {counted(record.permutations, 'permutation')} of the {permuted}."
    )
    within = "part of the holdout" if record.split.design == "holdout" else "test fold"
    groups = ", and groups changed places only with groups of the same size" * bool(record.grouped_by)
    yield f"Values were permuted within each {within}{groups}."
    yield "The test used the first repeat of the folds." * (record.split.repeats > 1)
    if len({test.target for test in tests}) > 1:
        yield "The p values were corrected for the number of targets by the maximum statistic."


def _curves(section: Section) -> Iterator[str]:
    if sizes := sorted({point.size for point in section.standings.curves}):
        yield (
            f"For learning curves, the models were fitted again to nested subsets of {all_of(f'{n:,}' for n in sizes)} "
            "training and validation subjects, and tested on the same subjects at every size."
        )


def _patterns(section: Section) -> Iterator[str]:
    standings = section.standings
    if not (models := dict.fromkeys(pattern.model for pattern in standings.patterns)):
        return
    folds = ", averaged over folds" * (section.record.split.folds > 1)
    yield (
        f"To interpret {all_of(models)}, we computed the covariance of each edge with the predictions for the training "
        f"subjects{folds} ({HAUFE})."
    )
    yield "We report such a pattern only where the model predicted its target above chance."
    parts = ["each region"] * bool(standings.regions) + ["each pair of networks"] * bool(standings.networks)
    yield f"The pattern was averaged over the edges of {' and of '.join(parts)}." * bool(parts)
    if refits := {one.pattern_permutations for one in section.record.models if one.name in models} - {0}:
        yield f"These means were tested against {span(refits)} refits on permuted targets."
        yield (
            "A mean had to stand out, with the pattern’s sign, both in its correlation with the target and in the part "
            "of that correlation that the model’s predictions carried."
        )
        yield (
            "We took the larger of the two p values, and controlled the false discovery rate at 5% over all of a "
            "model’s targets, for regions and for pairs separately."
        )
    yield "Single edges were not tested."
