"""A simulated leaderboard with every further experiment, as input for the page."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa

from harness.leaderboard.board import (
    CurvePoint,
    Leaderboard,
    NetworkPair,
    PatternRecord,
    PermutationTest,
    RegionStrength,
    Score,
    SubgroupScore,
)
from harness.results.record import ChosenRecord, CurveRecord, ModelRecord, RegionRecord, TuningRecord
from harness.results.stored import SCHEMAS

from .predictions import leaderboard_of, simulate

_SUMMED_UP = 6
"""How many patterns have networks and regions. The page draws no more."""


def full_board(models: int, targets: int, regions: int, subjects: int = 200) -> tuple[Leaderboard, pa.Table]:
    """The leaderboard and its patterns. The first model has permutations and patterns; the others train and tune."""
    names = [f"score_{number + 1}" for number in range(targets)]
    stored = simulate(subjects, targets, models, 10, permutations=999, dropped={"no connectome": 12})
    records = (_explained(), *(_tuned(number) for number in range(2, models + 1)))
    atlas = tuple(RegionRecord(name=f"region_{one + 1}", network=f"network_{one % 7 + 1}") for one in range(regions))
    benchmark = stored.run.benchmarks[0].model_copy(update={"models": records, "atlas": atlas, "margin": {"r": 0.15}})
    dataset = stored.run.datasets[0].model_copy(update={"regions": regions})
    run = stored.run.model_copy(update={"benchmarks": (benchmark,), "datasets": (dataset,)})
    board = leaderboard_of(replace(stored, run=run))
    [standings] = board.benchmarks
    random = np.random.default_rng(0)
    experiments = {
        "networks": tuple(
            NetworkPair(model="model_1", target=name, network_a=a, network_b=b, **_tested(random))
            for name in names[:_SUMMED_UP]
            for a, b in combinations_with_replacement(benchmark.networks, 2)
        ),
        "regions": tuple(_region(name, region, random) for name in names[:_SUMMED_UP] for region in atlas),
        "subgroups": tuple(_level(score, site) for score in standings.scores for site in range(3)),
        "curves": tuple(_point(score, size) for score in standings.scores for size in (25, 50, 100, 180)),
        "patterns": tuple(
            PatternRecord(
                model="model_1", target=name, name=name, points_to=None, metric="r", p=0.02, above_chance=True
            )
            for name in names
        ),
        "permutations": tuple(
            PermutationTest(p=0.001, p_family=0.02, **score.model_dump())
            for score in standings.scores
            if score.model == "model_1"
        ),
    }
    return board.model_copy(update={"benchmarks": (standings.model_copy(update=experiments),)}), _noise(names, regions)


def _explained() -> ModelRecord:
    chosen = (ChosenRecord(option="lambda", value=10**fold, repeat=0, fold=fold, at_edge=not fold) for fold in range(3))
    return ModelRecord(name="model_1", plugin="simulated", status="done", fits=10, seconds=2, chosen=tuple(chosen))


def _tuned(number: int) -> ModelRecord:
    random, decay = np.random.default_rng(number), np.exp(-np.arange(250) / 40)
    curves = (
        CurveRecord(fold=fold, score="r", loss=tuple(0.3 + decay + noise), validation=tuple(0.3 * (1 - decay) - noise))
        for fold, noise in enumerate(random.normal(0, 0.01, (3, len(decay))))
    )
    seconds = 2.5**number
    tuning = TuningRecord(
        method="tpe", trials=50, failed=1, stopped_early=9, seconds=seconds, metric="r", validation=0.4
    )
    return ModelRecord(
        name=f"model_{number}", plugin="simulated", status="done", seconds=seconds, curves=tuple(curves), tuning=tuning
    )


def _point(score: Score, size: int) -> CurvePoint:
    value = score.value * size / (size + 30)
    return CurvePoint(**score.model_dump() | {"size": size, "value": value, "low": value - 0.05, "high": value + 0.05})


def _level(score: Score, site: int) -> SubgroupScore:
    value = score.value + 0.03 * (site - 1)
    numbers = {"value": value, "low": value - 0.1, "high": value + 0.1, "subjects": score.subjects // 3, "p": 0.4}
    return SubgroupScore(**score.model_dump() | numbers, column="site", level=f"site_{site + 1}")


def _tested(random: np.random.Generator) -> dict[str, float]:
    value = random.normal()
    return {"value": value, **dict.fromkeys("pq", 0.01 if abs(value) > 1.5 else 0.5)}


def _region(target: str, region: RegionRecord, random: np.random.Generator) -> RegionStrength:
    up, down = random.uniform(size=2)
    numbers = _tested(random) | {"strength": up + down, "positive": up, "negative": -down, "value": up - down}
    return RegionStrength(model="model_1", target=target, region=region.name, network=region.network, **numbers)


def _noise(targets: list[str], regions: int) -> pa.Table:
    """Patterns of pure noise, whose images compress worst."""
    random, names = np.random.default_rng(0), pa.array([f"region_{number + 1}" for number in range(regions)])
    row, column = (names.take(side) for side in np.tril_indices(regions, -1))
    benchmark, model = (pa.repeat(name, len(row)) for name in ("simulated", "model_1"))
    return pa.concat_tables(
        pa.table(
            [benchmark, model, pa.repeat(target, len(row)), row, column, random.standard_normal(len(row), np.float32)],
            schema=SCHEMAS["patterns"],
        )
        for target in targets
    )
