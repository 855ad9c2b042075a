"""A given split, from a table or from a file that a plugin reads, as one label per subject."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..interface.faults import InputError, listing
from ..interface.identifiers import subject_key
from ..interface.splits import GivenSplit
from ..registry.discovery import Registry
from ..tables import SUBJECT_HEADINGS, open_table, reading
from .columns import Column, label_of
from .loading import LoadedView
from .unmatched import known_subjects, misspelt

_FOLD_HEADINGS = "fold", "split", "part", "set"


def read_split(path: Path, dataset: LoadedView, registry: Registry) -> tuple[Column, list[str]]:
    """Each subject's label, and any warnings."""
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    if (suffix := path.suffix.lower()) in registry.claims("split_files"):
        with reading(path):
            given = registry.plugin("split_files", suffix).factory(path)
        if not isinstance(given, GivenSplit) or (given.subjects and len(given.subjects) != len(given.labels)):
            raise InputError(f'the plugin for "{suffix}" must give a harness.GivenSplit, with a label per subject.')
    else:
        given = _from_table(path, dataset.encoding)
    cells = np.array(given.labels, object)
    labels = Column.of("fold", cells, np.array([cell is None for cell in cells], bool))
    if np.isinf(labels.numbers).any():
        raise InputError(f"{path} has a fold that is infinite. Give each subject a fold's number or name.")
    if given.subjects is None:
        return _by_position(path, dataset, labels), []
    subjects = list(map(label_of, given.subjects))
    column = _by_subject(dataset, [subjects[row] for row in np.flatnonzero(labels.present)], labels[labels.present])
    return column, _check_unmatched(path, dataset, list(dict.fromkeys(subjects)), column)


def _from_table(path: Path, encoding: str) -> GivenSplit:
    opened = open_table(path, ("subject", *SUBJECT_HEADINGS), encoding=encoding)
    names = {name.casefold(): name for name in opened.names}
    if (fold := next((names[name] for name in _FOLD_HEADINGS if name in names), None)) is None:
        raise InputError(f'no column "fold" in {path}. It needs the columns "subject" and "fold".')
    labels = opened.rows([fold])[fold]
    return GivenSplit([label if label == label else None for label in labels], list(labels.index))


def _by_subject(dataset: LoadedView, subjects: list[str], labels: Column) -> Column:
    codes = labels.levels[1]
    order = np.argsort(codes)
    highest, lowest = (dataset.find([subjects[row] for row in rows]) for rows in (order, order[::-1]))
    if (highest < 0).all():
        raise InputError("it gives a fold to none of the dataset's subjects. Check its identifiers.")
    if (twice := (highest >= 0) & (codes[order[highest]] != codes[order[::-1][lowest]])).any():
        whose = listing(subjects[row] for row in order[highest[twice]])
        raise InputError(f"it puts subject {whose} in two parts. Keep each in one.")
    return labels.take(np.where(highest < 0, -1, order[highest]))


def _by_position(path: Path, dataset: LoadedView, labels: Column) -> Column:
    if not dataset.cohort.listed:
        raise InputError(
            f"{path} goes by position in a list of subjects, and the dataset has no list. Name it in the dataset's "
            "`subjects`, or use a table of subject and fold."
        )
    if len(labels.numbers) != len(dataset.subjects):
        raise InputError(
            f"{path} is for a list of {len(labels.numbers):,} subjects, and the dataset has "
            f"{len(dataset.subjects):,}. Use the same list, or a table of subject and fold."
        )
    return labels[dataset.edges.rows]


def _check_unmatched(path: Path, dataset: LoadedView, listed: Sequence[str], folds: Column) -> list[str]:
    """A split for a larger cohort has unmatched identifiers. So has a misspelt one, which leaves gaps."""
    known = known_subjects([dataset])
    if not (unmatched := [name for name in listed if subject_key(name) not in known]):
        return []
    lacking = np.flatnonzero(~folds.present).tolist()
    left = {subject_key(name): name for row in lacking for name in (dataset.subjects[row], dataset.persons[row])}
    if meant := misspelt(unmatched, left):
        raise InputError(
            f"{path} lists {listing(meant, 3)}, which is not how the dataset spells {listing(meant.values(), 3)}. "
            "Spell them alike, or remove those rows."
        )
    if 2 * len(unmatched) > len(listed) and 2 * len(lacking) > len(dataset.subjects):
        raise InputError(
            f"most rows of {path} match nobody ({listing(unmatched, 3)}), and most of the dataset's subjects have no "
            f"fold in it ({listing(left.values(), 3)}). Use this cohort's split, or remove those rows."
        )
    without = f" The dataset has {len(lacking):,} without a fold, who are left out." if lacking else ""
    return [f"{path} lists subjects who are not in the dataset: {listing(unmatched)}.{without}"]
