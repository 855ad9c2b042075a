"""Deals runs' subjects into batches. The subjects stay on the device, which is sent only their order."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness import Connectomes, Edges

from .backend import Tensor, ops
from .engine import Engine, Steps
from .inputs import Inputs
from .learner import TrainingRun
from .schedule import padded, update_rates
from .updates import Tensors

_CHUNK_VALUES = 2_000_000
_COSTLY_BATCH_VALUES = 2_000_000


class Batches:
    """`features` are those of `connectomes`, on the device."""

    def __init__(
        self,
        engine: Engine,
        inputs: Inputs,
        connectomes: Connectomes,
        features: Sequence[Tensor],
        runs: Sequence[TrainingRun],
    ) -> None:
        self._engine, self._network, self._runs, self.features = engine, inputs.network, runs, features
        self.observed = ops.convert_to_tensor(np.stack([_extended(run.observed, len(features[0])) for run in runs]))
        most = max(len(run.subjects) for run in runs)
        self._size = size = min(self._network.batch_size, padded(most))
        self._steps = steps = -(-most // size)
        # All steps of a call have one size. The last batch gets its own call where padding costs more than compiling.
        self._calls = [(slice(0, steps), size)]
        short = max(16, 1 << (most - (steps - 1) * size - 1).bit_length())
        if steps > 1 and not self._network.even_batches and (size - short) * inputs.widest_layer > _COSTLY_BATCH_VALUES:
            self._calls = [(slice(0, steps - 1), size), (slice(steps - 1, steps), short)]
        groups = [connectomes[run.validation] for run in runs if run.validation is not None]
        self._counts, self._chunks = list(map(len, groups)), list(chunks(inputs, groups)) if groups else []

    def calls(self, epoch: int) -> Iterator[tuple[Steps, int]]:
        whole = Steps(
            *(
                np.concatenate(parts, axis=1)
                for parts in zip(*(self._dealt(run, epoch) for run in self._runs), strict=True)
            )
        )
        for span, width in self._calls:
            length = span.stop - span.start
            room = 1 if length == 1 else padded(length)
            yield Steps(*(_extended(x[span, :, :width] if x.ndim > 2 else x[span], room) for x in whole)), length

    def validate(self, state: Tensors) -> list[Edges]:
        found = [self._engine.outputs(state, chunk) for chunk in self._chunks]
        outputs = np.split(np.concatenate([np.asarray(part) for part in found], axis=1), len(self._runs))
        return [one[:, :count] for one, count in zip(outputs, self._counts, strict=True)]

    def _dealt(self, run: TrainingRun, epoch: int) -> Steps:
        """One run's steps, which do not depend on the other runs. Empty ones fill it up to the longest run's."""
        network, generator, count, size = self._network, run.generator(epoch), len(run.subjects), self._size
        members, steps = network.ensemble, -(-count // size)
        # Batch norm's statistics of two or three subjects are noise, which even batches avoid.
        ends = np.arange(steps + 1) * count // steps if network.even_batches else np.arange(steps + 1) * size
        places, ends = ends[:-1, None] + np.arange(size), np.minimum(ends[1:], count)

        def batched(values: Tensor) -> Tensor:
            return values[:, np.minimum(places, count - 1)].swapaxes(0, 1)

        order = generator.permuted(np.tile(run.subjects.astype(np.int32), (members, 1)), axis=1)
        present = np.tile((places < ends[:, None]).astype(np.float32).reshape(steps, 1, size, 1), (members, 1, 1))
        keys = generator.integers(2**32, size=(steps, members), dtype=np.uint32)
        rates = np.tile(update_rates(network, epoch, steps)[:, None], members)
        partners, blend = order, np.zeros((steps, members), np.float32)
        if network.uses_mixup:
            within_batches = np.argsort(
                ends.searchsorted(range(count), "right") + generator.random(order.shape), axis=1
            )
            partners, blend = np.take_along_axis(order, within_batches, 1), generator.random(blend.shape, np.float32)
        return Steps(
            *(_extended(x, self._steps) for x in (batched(order), present, keys, rates, batched(partners), blend))
        )


def chunks(inputs: Inputs, groups: Sequence[Connectomes]) -> Iterator[Sequence[Tensor]]:
    """Each run's subjects as `Engine.outputs` takes them. Sizes are powers of two, so that few are compiled."""
    most = max(map(len, groups))
    size = 1 << max(4, min(most - 1, _CHUNK_VALUES // inputs.widest_layer // 2, 1023).bit_length())
    members = inputs.network.ensemble if len(groups) > 1 else 1
    for start in range(0, max(most, 1), size):
        by_run = [inputs.arrays(group[start : start + size], size) for group in groups]
        yield [ops.convert_to_tensor(np.repeat(arrays, members, axis=0)) for arrays in zip(*by_run, strict=True)]


def _extended(array: Tensor, rows: int) -> Tensor:
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])
