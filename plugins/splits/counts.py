"""Whether there are enough groups for a number of folds."""

import numpy as np

from harness import Indices, InputError


def check_enough_groups(groups: Indices, folds: int, where: str = "") -> None:
    """`groups` has the group of each subject to be dealt, and `where` names them if they are a part of the cohort."""
    if folds > (count := len(np.unique(groups))):
        unit = "subjects" if count == len(groups) else "groups"
        raise InputError(f"{folds:,} folds, and there are only {count:,} {unit}{where}. Use fewer folds.", key="folds")
