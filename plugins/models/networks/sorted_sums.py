"""A layer of crosses over a rectified E2E layer, in time proportional to the regions and not to their square.

With y sorted from high to low, x[i] + y[j] is positive for the first few j. So a sum over j of
relu(x[i] + y[j]) table[j] is x[i] times a prefix sum of the table, plus a prefix sum of y times the table. The
gradients are sums of the same kind.

One channel is done at a time, so that its tables stay in the cache. A lane is one subject of one member.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .backend import Tensor, ops
from .loops import scan, sum_of_columns

_VECTOR = 8


class _Side(NamedTuple):
    """One arm, with every position worked out before the loop over channels. Each is channels x a flat list.

    A sorted lane is cut into blocks, and is laid out as place in the block x block x lanes.
    """

    values: Tensor
    """Lanes x regions."""
    ranked: Tensor
    """The values, sorted."""
    in_kernel: Tensor
    in_upstream: Tensor
    """Where each sorted value's row is, in a table of members x regions and in one of lanes x regions."""
    block: Tensor
    place: Tensor
    """For each of `values`, where its positive sums end in the other arm's sorted layout."""


def rectified_sums(u: Tensor, v: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """With z[i, j] = relu(u[i] + v[j]): the sums over j and channels of z[i, j] rows[j] and of z[j, i] columns[j]."""
    members, subjects, regions, channels = u.shape
    given_filters = rows.shape[3]
    # Rows of whole vectors are faster, even though they are longer.
    filters = given_filters + -given_filters % _VECTOR
    by_subject, side = (members, subjects, regions, filters), math.isqrt(regions) + 1

    @ops.custom_gradient  # type: ignore[untyped-decorator]
    def summed(u: Tensor, v: Tensor, kernels: Tensor) -> tuple[Tensor, Callable[..., tuple[Tensor, ...]]]:
        def add(totals: list[Tensor], channel: tuple[Tensor, ...]) -> tuple[list[Tensor], list[Tensor]]:
            sides, kernel = channel
            arms = zip(totals, sides, sides[::-1], ops.unstack(kernel), strict=True)
            return [total + _ramp(own, other, table, other.in_kernel, side)[0] for total, own, other, table in arms], []

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            above = ops.unstack(upstream)

            def step(_: object, channel: tuple[Tensor, ...]) -> tuple[object, list[Tensor]]:
                sides, kernel = channel
                of_sides, of_kernels = [0, 0], []
                for arm, (own, other) in enumerate((sides, sides[::-1])):
                    of_sides[arm] += _ramp(own, other, kernel[arm], other.in_kernel, side)[1] * above[arm]
                    ramp, slopes = _ramp(other, own, above[arm], own.in_upstream, side)
                    weighted = ops.reshape(slopes, by_subject) * ops.reshape(kernel[arm], (members, 1, regions, -1))
                    of_sides[1 - arm] += ops.reshape(weighted, slopes.shape)
                    of_kernels.append(ops.sum(ops.reshape(ramp, by_subject), axis=1))
                return (), [*map(sum_of_columns, of_sides), ops.stack(of_kernels)]

            return tuple(scan(step, (), by_channel, [u.shape, v.shape, kernels.shape])[1])

        by_channel = _sides(u, v, subjects, side), kernels
        totals, _ = scan(add, [ops.zeros((members * subjects * regions, filters))] * 2, by_channel, [])
        return ops.stack(totals), gradient

    arms = (ops.reshape(ops.transpose(arm, (3, 0, 1, 2)), (channels, -1, regions)) for arm in (u, v))
    kernels = ops.pad(ops.stack([rows, columns]), [(0, 0)] * 4 + [(0, filters - given_filters)])
    totals = summed(*arms, ops.reshape(ops.transpose(kernels, (3, 0, 1, 2, 4)), (channels, 2, -1, filters)))
    by_row, by_column = ops.unstack(ops.reshape(totals, (2, *by_subject))[..., :given_filters])
    return by_row, by_column


def _sides(u: Tensor, v: Tensor, subjects: int, side: int) -> tuple[_Side, _Side]:
    """Sort both arms, which are channels x lanes x regions, and work out their positions."""
    channels, lanes, regions = u.shape
    lane = np.arange(lanes, dtype=np.int32)[:, None]
    starts = np.arange(channels * lanes, dtype=np.int32).reshape(channels, lanes, 1) * regions

    def flat(x: Tensor) -> Tensor:
        return ops.reshape(x, (channels, -1))

    def blocked(ordered: Tensor) -> Tensor:
        square = ops.reshape(ops.pad(ordered, [(0, 0), (0, 0), (0, side**2 - regions)]), (channels, lanes, side, side))
        return flat(ops.transpose(square, (0, 3, 2, 1)))

    def described(x: Tensor, order: Tensor, ranked: Tensor, others: Tensor) -> _Side:
        def halve(step: Tensor, counts: Tensor) -> Tensor:
            trial = ops.minimum(counts + ops.right_shift(np.int32(1 << regions.bit_length() - 1), step), regions)
            return ops.where(x + ops.take(others, starts + trial - 1) > 0, trial, counts)

        counts = ops.fori_loop(0, regions.bit_length(), halve, ops.zeros(x.shape, "int32"))
        block = counts // side * lanes + lane
        tables = blocked(lane // subjects * regions + order), blocked(lane * regions + order)
        return _Side(flat(x), blocked(ranked), *tables, flat(block), flat(counts % side * side * lanes + block))

    orders = [ops.cast(ops.argsort(-arm), "int32") for arm in (u, v)]
    ranked = [ops.take(arm, starts + order) for arm, order in zip((u, v), orders, strict=True)]
    return described(u, orders[0], *ranked), described(v, orders[1], *ranked[::-1])


def _ramp(x: _Side, y: _Side, table: Tensor, rows: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """For each x[i], the sum over its lane's j of relu(x[i] + y[j]) table[rows[j]], and that sum's slope in x[i]."""
    filters = table.shape[1]
    triangle = np.tri(side + 1, side, -1, np.float32)

    def prefix(terms: Tensor) -> Tensor:
        """Two products with a triangle, within blocks and over them. XLA's cumulative sum is several times slower."""
        within = ops.matmul(triangle, ops.reshape(terms, (side, -1)))
        before = ops.matmul(triangle[:-1], ops.reshape(within[-1], (side, -1)))
        found = ops.take(ops.reshape(within, (-1, filters)), x.place, axis=0)
        return found + ops.take(ops.reshape(before, (-1, filters)), x.block, axis=0)

    terms = ops.take(table, rows, axis=0)
    slopes = prefix(terms)
    return x.values[:, None] * slopes + prefix(terms * y.ranked[:, None]), slopes
