"""A layer of crosses over an E2E layer's output, made a few rows at a time and made again for the gradient.

Subjects are the last axis throughout, so that every elementwise loop runs over adjacent memory.
"""

from collections.abc import Callable

from .backend import Tensor, ops
from .loops import scan, sum_of_rows
from .noise import Dropout


def leaky(x: Tensor, slope: float) -> Tensor:
    return x if slope == 1 else ops.where(x > 0, x, slope * x)


def literal_sums(
    u: Tensor, v: Tensor, rows: Tensor, columns: Tensor, slope: float, noise: Dropout | None, height: int
) -> tuple[Tensor, Tensor]:
    """With z[i, j] = dropout(leaky(u[i] + v[j])): the sums over j of z[i, j] rows[j] and of z[j, i] columns[j].

    `height` rows are made at once, and it divides the number of regions.
    """
    codes = [noise.salted(salt).codes(*u.shape[1:]) if noise else ops.zeros(u.shape) for salt in (0, 1)]
    u, v, u_codes, v_codes = (ops.transpose(x, (0, 2, 3, 1)) for x in (u, v, *codes))
    return (
        _arm(u, v, rows, u_codes, v_codes, slope, noise, height),
        _arm(v, u, columns, v_codes, u_codes, slope, noise, height),
    )


def _arm(
    x: Tensor,
    y: Tensor,
    kernel: Tensor,
    x_codes: Tensor,
    y_codes: Tensor,
    slope: float,
    noise: Dropout | None,
    height: int,
) -> Tensor:
    """From members x regions x channels x subjects, to members x subjects x regions x filters."""
    members, regions, channels, subjects = x.shape
    flat = members, regions * channels, height * subjects

    def banded(arm: Tensor) -> Tensor:
        """Bands x members x 1 x channels x (height x subjects)."""
        bands = ops.transpose(ops.reshape(arm, (members, -1, height, channels, subjects)), (1, 0, 3, 2, 4))
        return ops.reshape(bands, (-1, members, 1, channels, height * subjects))

    def dropped(values: Tensor, codes: Tensor) -> Tensor:
        return values * noise.mask(codes, ops.tile(y_codes, (1, 1, 1, height))) if noise else values

    @ops.custom_gradient  # type: ignore[untyped-decorator]
    def summed(bands: Tensor, y: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, ...]]]:
        def edges(band: Tensor, codes: Tensor) -> Tensor:
            return ops.reshape(dropped(leaky(band + y, slope), codes), flat)

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            def step(totals: tuple[Tensor, Tensor], row: tuple[Tensor, ...]) -> tuple[tuple[Tensor, Tensor], Tensor]:
                band, codes, above = row
                change = ops.reshape(ops.matmul(kernel, above), y.shape)
                change = dropped(change if slope == 1 else change * ops.where(band + y > 0, 1.0, slope), codes)
                of_band = sum_of_rows(ops.reshape(change, (members, regions, -1)))
                of_y = totals[0] + change
                of_kernel = totals[1] + ops.matmul(edges(band, codes), ops.swapaxes(above, 1, 2))
                return (of_y, of_kernel), [of_band]

            zeros = ops.zeros_like(y), ops.zeros_like(kernel)
            totals, (of_bands,) = scan(step, zeros, (bands, codes, upstream), [bands.shape])
            return of_bands, *totals

        transposed = ops.swapaxes(kernel, 1, 2)
        shape = regions // height, members, kernel.shape[2], height * subjects
        _, (sums,) = scan(lambda _, row: ((), [ops.matmul(transposed, edges(*row))]), (), (bands, codes), [shape])
        return sums, gradient

    codes = banded(x_codes)
    sums = summed(banded(x), ops.tile(y, (1, 1, 1, height)), ops.reshape(kernel, (members, regions * channels, -1)))
    sums = ops.reshape(sums, (regions // height, members, -1, height, subjects))
    return ops.reshape(ops.transpose(sums, (1, 4, 0, 3, 2)), (members, subjects, regions, -1))
