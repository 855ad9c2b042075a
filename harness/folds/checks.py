"""Refuses folds that no model could fairly be trained on."""

from collections.abc import Sequence

import numpy as np

from ..cohort.groups import straddlers
from ..cohort.sample import Sample
from ..interface.arrays import Indices, Mask
from ..interface.faults import InputError, listing
from ..interface.missing import missing_patterns
from .fold import Fold


def check_folds(sample: Sample, folds: Sequence[Fold], advice: str) -> None:
    """Raises for the first fold at fault, since the others mostly share its fault."""
    known = ~np.isnan(sample.values)
    patterns = missing_patterns(known)
    for fold in folds:
        place = f"fold {fold.number}" if len(folds) > 1 else "the split"
        for rows, positions in patterns:
            if problem := _problem(sample, fold, rows, positions):
                raise InputError(f"in {place}, {problem}. {advice}")
    tested = np.logical_or.reduce([fold.test for fold in folds])
    if tested.any() and not (scored := known[tested].any(axis=0)).all():
        lacking = listing(target.name for target, has in zip(sample.targets, np.ravel(scored), strict=True) if not has)
        raise InputError(f"no test subject has {lacking}. {advice}")


def check_whole_groups(
    sample: Sample, parts: Indices, advice: str = "Keep each group in one part.", among: Mask | None = None
) -> None:
    """Raises if two members of a group, both `among` the subjects in use, are in different parts."""
    if len(sample.group_names) == len(sample):
        return
    used = slice(None) if among is None else among
    if broken := straddlers(sample.groups[used], parts[used]).tolist():
        names = listing(sample.group_names[group] for group in broken)
        by = listing(sample.grouped_by) or "one person's scans"
        raise InputError(f"it puts the group {names} (by {by}) on both sides. {advice}")


def _problem(sample: Sample, fold: Fold, known: Mask, positions: list[int]) -> str | None:
    final, name = fold.final & known, sample.targets[positions[0]].name
    groups = sample.groups[final]
    if not len(groups) or groups.min() == groups.max():
        return f'the training subjects who have "{name}" are {"one group" if len(groups) else "none"}'
    inner = fold.roles[fold.training & known]
    if inner.min() == inner.max():
        return f'no validation subject has "{name}"'
    values = sample.values[:, positions][final]
    for position, column, constant in zip(positions, values.T, np.ptp(values, axis=0) == 0, strict=True):
        target = sample.targets[position]
        if target.classes and not (counts := np.bincount(column.astype(int), minlength=len(target.classes))).all():
            return f'no training subject has the class "{target.classes[counts.argmin()]}" of "{target.name}"'
        if constant:
            return f'"{target.name}" is constant over the training subjects'
    # Confounds are regressed from all training subjects' edges, but from a target only where it is known.
    scope = np.ones(len(known), bool) if sample.residualize_edges else known
    for coding in (coding for coding in sample.confounds if coding.levels):
        codes = sample.columns[coding.column].levels[1]
        if len(lacking := np.setdiff1d(codes[(fold.training | fold.test) & scope], codes[fold.final & scope])):
            return (
                f'no training subject has the level "{coding.levels[lacking[0]]}" of the confound "{coding.column}", '
                "so its effect cannot be estimated; drop that confound or level"
            )
    return None
