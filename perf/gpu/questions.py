"""What two of our choices cost on a GPU. Each alternative runs in a new process, since XLA reads its flags once."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from .bench import Bench, Table, duration
from .fits import our_cost


def _not_deterministic() -> None:
    os.environ["XLA_FLAGS"] = os.environ["XLA_FLAGS"].replace("deterministic_ops=true", "deterministic_ops=false")


def _not_sorted() -> None:
    from harness_plugins.models.networks import crosses

    crosses.SORTED_FROM = 10**9


def _row(change: object, name: str, bench: Bench) -> list[str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), change) as pool:
        other = pool.submit(our_cost, name, "HCP", bench).result()
    return [duration(cost.later_epoch) for cost in (our_cost(name, "HCP", bench), other)]


TABLE = Table(
    ("choice, in an epoch of 20 trainings at HCP-size", "with it", "without it"),
    {
        "brainnetcnn, sorted sums": partial(_row, _not_sorted, "brainnetcnn"),
        "brainnetcnn, xla_gpu_deterministic_ops": partial(_row, _not_deterministic, "brainnetcnn"),
        "fnn, xla_gpu_deterministic_ops": partial(_row, _not_deterministic, "fnn"),
    },
)
