"""A given split, from a table or a CBIG file, as one label per subject."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError, listing
from ..tables import SUBJECT_HEADINGS, open_table
from .columns import Column, label_of
from .loading import Loaded

_FOLD_HEADINGS = "fold", "split", "part", "set"
_CBIG_PARTS = {"tra": "train", "val": "validation", "tes": "test"}


def read_split(path: Path, dataset: Loaded) -> Column:
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    if path.suffix.lower() == ".mat":
        return _read_cbig(path, dataset)
    opened = open_table(path, ("subject", *SUBJECT_HEADINGS), encoding=dataset.encoding)
    names = {name.casefold(): name for name in opened.names}
    if (fold := next((names[name] for name in _FOLD_HEADINGS if name in names), None)) is None:
        raise InputError(f'no column "fold" in {path}. It needs the columns "subject" and "fold".')
    labels = opened.read([fold])[fold]
    return _by_subject(dataset, list(labels.index), labels.to_numpy(), labels.isna().to_numpy())


def _by_subject(dataset: Loaded, subjects: list[str], labels: Any, blank: Any) -> Column:
    rows, first = dataset.find(subjects), len(subjects) - 1 - dataset.find(subjects[::-1])
    if twice := [subjects[a] for a, b in zip(rows, first, strict=True) if a >= 0 and str(labels[a]) != str(labels[b])]:
        raise InputError(f"it puts subject {listing(twice)} in two parts. Keep each in one.")
    if (rows < 0).all():
        raise InputError("it names none of the dataset's subjects. Check its identifiers.")
    return Column.of("fold", labels[rows], blank[rows] | (rows < 0))


def _read_cbig(path: Path, dataset: Loaded) -> Column:
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True)
        if "subject_split" in content:
            lists = {part: content["subject_split"].get(f"list_{key}", ()) for key, part in _CBIG_PARTS.items()}
            return _by_lists(dataset, lists)
        folds = np.ravel(content["sub_fold"])
        if len(folds) > 1 and all(np.size(fold.get("subject_list", ())) for fold in folds):
            return _by_lists(dataset, {number: fold["subject_list"] for number, fold in enumerate(folds)})
        indices = np.array([np.ravel(fold["fold_index"]) for fold in folds], float)
    except InputError:
        raise
    except Exception as error:  # scipy raises many kinds for a damaged file.
        raise InputError(
            f"{path} is not a CBIG split file ({type(error).__name__}: {error}). It must hold sub_fold or "
            "subject_split, saved with MATLAB's -v7."
        ) from error
    return _by_position(path, dataset, indices)


def _by_lists(dataset: Loaded, lists: Mapping[Any, Any]) -> Column:
    pairs = [(label_of(subject), part) for part, listed in lists.items() for subject in np.ravel(listed)]
    labels = np.array([part for _, part in pairs], object)
    return _by_subject(dataset, [subject for subject, _ in pairs], labels, np.zeros(len(pairs), bool))


def _by_position(path: Path, dataset: Loaded, indices: Floats) -> Column:
    """`indices` is folds x subjects: 0 to train, 1 to test, and in a single fold 2 to validate."""
    if not dataset.cohort.listed:
        raise InputError(
            f"{path} goes by position in a list of subjects, and the dataset has no list. Name it in the dataset's "
            "`subjects`, or use a table of subject and fold."
        )
    if indices.shape[1] != len(dataset.subjects):
        raise InputError(
            f"{path} is for a list of {indices.shape[1]:,} subjects, and the dataset has {len(dataset.subjects):,}. "
            "Use the same list, or a table of subject and fold."
        )
    if not np.isin(indices, range(3 if len(indices) == 1 else 2)).all():
        raise InputError(f"{path} has a fold_index other than 0 and 1, or 2 in a single fold. Correct it.")
    indices = indices[:, dataset.edges.rows].astype(int)
    if len(indices) == 1:
        labels = np.array(["train", "test", "validation"], object)[indices[0]]
        return Column.of("fold", labels, np.zeros(len(labels), bool))
    if (indices.sum(axis=0) > 1).any():
        raise InputError(f"{path} tests a subject in several folds. Give each subject one fold.")
    return Column.of("fold", indices.argmax(axis=0), indices.sum(axis=0) == 0)
