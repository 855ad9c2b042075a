"""Asks a split plugin for its folds, and refuses those that leak or that are not what it announced."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..cohort.sample import Sample
from ..interface.arrays import Mask
from ..interface.faults import InputError
from ..interface.metrics import CORE_DESIGNS
from ..interface.splits import OuterFold, Split, SplitSubjects, SplitSummary
from .checks import check_whole_groups


def checked_summary(split: Split, subjects: SplitSubjects) -> SplitSummary:
    with _blamed(split):
        summary = split.summary(subjects)
        if not isinstance(summary, SplitSummary):
            raise TypeError(f"`summary` returned a {type(summary).__name__}, not a harness.SplitSummary")
        if not all(isinstance(count, int | np.integer) and count > 0 for count in (summary.folds, summary.repeats)):
            raise ValueError("the numbers of folds and repeats must be whole and at least 1")
        for texts in (summary.description,), summary.stratified_by, summary.notes:
            if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
                raise TypeError("`description` must be text, and `stratified_by` and `notes` must be tuples of text")
        if split.design == "holdout" and summary.folds * summary.repeats > 1:
            raise ValueError('the design "holdout" has one fold, so this split needs another design')
        if split.design == "folds" and summary.folds < 2:
            raise ValueError('the design "folds" has two or more folds in a repeat, so this split needs another design')
        if split.design in set(CORE_DESIGNS) - {"folds", "holdout"}:
            raise ValueError(f'only the core decides that a holdout is a "{split.design}", so name it "holdout"')
        return replace(summary, folds=int(summary.folds), repeats=int(summary.repeats))


def checked_repeats(
    split: Split, summary: SplitSummary, subjects: SplitSubjects, sample: Sample
) -> Iterator[list[OuterFold]]:
    """The folds of each repeat. A plugin that never stops giving folds is asked for only one too many."""
    with _blamed(split):
        made, first_tested = iter(split.make_folds(subjects)), None
        miscounted = f"it does not give the {summary.repeats:,} x {summary.folds:,} folds that its summary announces"
        for repeat in range(summary.repeats):
            folds = [_checked(one, repeat, number, sample) for number, one in enumerate(islice(made, summary.folds))]
            if len(folds) < summary.folds:
                raise ValueError(miscounted)
            tested = _tested_once(folds)
            first_tested = tested if first_tested is None else first_tested
            if split.design == "folds" and (tested != first_tested).any():
                raise ValueError('its repeats test different subjects, which the design "folds" does not allow')
            yield folds
        if list(islice(made, 1)):
            raise ValueError(miscounted)


def _checked(fold: object, repeat: int, number: int, sample: Sample) -> OuterFold:
    """A copy, since the plugin may reuse its arrays."""
    if not isinstance(fold, OuterFold):
        raise TypeError(f"it gave a {type(fold).__name__}, not a harness.OuterFold")
    place = f"fold {number} of repeat {repeat}"
    if (fold.repeat, fold.number) != (repeat, number):
        raise ValueError(f"it gave fold {fold.number} of repeat {fold.repeat} where {place} was due")
    nobody = np.zeros(len(sample), bool)
    masks = [np.array(one) for one in (fold.train, fold.test, nobody if fold.validation is None else fold.validation)]
    if any(mask.dtype != bool or mask.shape != nobody.shape for mask in masks):
        raise TypeError(f"in {place}, train, test and validation must each have {len(sample):,} booleans")
    train, test, validation = masks
    if (train & test).any() or (validation & (train | test)).any():
        raise ValueError(f"in {place}, a subject is in more than one of train, test and validation")
    if not (train.any() and test.any()):
        raise ValueError(f"{place} has no {'test' if train.any() else 'training'} subject")
    parts = np.select(masks, [1, 2, 3])
    check_whole_groups(sample, parts, f"Keep each group in one part of {place}.", among=parts > 0)
    return OuterFold(repeat, number, train, test, validation)


def _tested_once(folds: Sequence[OuterFold]) -> Mask:
    tested = np.zeros_like(folds[0].test)
    for fold in folds:
        if (tested & fold.test).any():
            raise ValueError(f"repeat {fold.repeat} tests a subject twice, so those folds need repeats of their own")
        tested |= fold.test
    return tested


@contextlib.contextmanager
def _blamed(split: Split) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the split {type(split).__name__} failed with {type(error).__name__}: {error}. Correct the plugin."
        ) from error
