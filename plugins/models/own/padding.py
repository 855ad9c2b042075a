"""Finds out whether a network lets the padding of its time series count, by trying it on changed padding."""

import warnings

import numpy as np

from harness import InputError

from .arguments import Arguments
from .member import Member

# A convolution rightly reads a little beyond a series' end, so only padding further away than this is changed.
_MARGIN = 128
_ADVICE = "Or give all subjects the same length, with the dataset's `volumes`."


def check_padding(name: str, member: Member, example: Arguments) -> None:
    series, lengths = example
    near, far = (np.pad(series, [(0, 0), (0, extra), (0, 0)]) for extra in (_MARGIN, 2 * _MARGIN))
    filled = far.copy()
    filled[:, near.shape[1] :] = 3
    try:
        plain, changed = (member.statistics((one.copy(), lengths.copy())) for one in (far, filled))
        shorter, longer = (member.outputs((one, lengths.copy())) for one in (near, far))
    except Exception:  # It takes series up to some length only, and so cannot be tried in this way.
        return
    if any(map(_differ, plain, changed)):
        raise InputError(
            f"the padding of short time series reaches the batch norm of {name}, whose statistics would be wrong. "
            f"Normalise only the volumes within each subject's length, or use layer norm. {_ADVICE}"
        )
    if _differ(shorter, longer):
        warnings.warn(
            f"the outputs of {name} depend on how far a time series is padded, so it may learn from the length of a "
            f"scan. Use its second argument to leave out the padding. {_ADVICE}",
            stacklevel=1,
        )


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    return not np.allclose(first, second, rtol=1e-3, atol=1e-5)
