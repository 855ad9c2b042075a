"""The split files of CBIG's code: `sub_fold` for cross-validation, and `subject_split` for a holdout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness import Factories, Floats, GivenSplit, InputError, hookimpl

_PARTS = {"tra": "train", "val": "validation", "tes": "test"}


def read_cbig_split(path: Path) -> GivenSplit:
    """By subject where the file lists them, and else by position."""
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True)
        if "subject_split" in content:
            return _by_lists({part: content["subject_split"].get(f"list_{key}", ()) for key, part in _PARTS.items()})
        folds = np.ravel(content["sub_fold"])
        if len(folds) > 1 and all(np.size(fold.get("subject_list", ())) for fold in folds):
            return _by_lists({number: fold["subject_list"] for number, fold in enumerate(folds)})
        indices = np.array([np.ravel(fold["fold_index"]) for fold in folds], float)
    except Exception as error:  # scipy raises many kinds for a damaged file.
        raise InputError(
            f"{path} is not a CBIG split file ({type(error).__name__}: {error}). It must hold sub_fold or "
            "subject_split, saved with MATLAB's -v7."
        ) from error
    return _by_position(path, indices)


def _by_lists(lists: Mapping[Any, Any]) -> GivenSplit:
    pairs = [(part, subject) for part, listed in lists.items() for subject in np.ravel(listed).tolist()]
    return GivenSplit([part for part, _ in pairs], [str(subject).removesuffix(".0") for _, subject in pairs])


def _by_position(path: Path, indices: Floats) -> GivenSplit:
    """`indices` is folds x subjects: 0 to train, 1 to test, and in a single fold 2 to validate."""
    if not np.isin(indices, range(3 if len(indices) == 1 else 2)).all():
        raise InputError(f"{path} has a fold_index other than 0 and 1, or 2 in a single fold. Correct it.")
    if len(indices) == 1:
        return GivenSplit([("train", "test", "validation")[int(index)] for index in indices[0]])
    if (indices.sum(axis=0) > 1).any():
        raise InputError(f"{path} tests a subject in several folds. Give each subject one fold.")
    return GivenSplit([int(folds.argmax()) if folds.any() else None for folds in indices.T])


@hookimpl
def harness_split_files() -> Factories:
    return {".mat": read_cbig_split}
