"""Whole studies on the GPU."""

from functools import partial
from pathlib import Path

from ..inputs import cohorts
from ..measure import Setting, time_command
from .bench import NETWORKS, PAPER, Bench, Table, duration, network
from .fits import our_cost

_ABIDE_EPOCHS = 8


def _paper(size: str, fits: int, keys: str, target: str, bench: Bench) -> list[str]:
    """KRR as a whole command, and each network's fits in turn. A real run also lets several fits share the GPU."""
    setting = Setting(bench.folder, bench.small, Path())
    cohorts.write_cohort(size, setting, preset=size.lower())
    parts = [cohorts.bench(size, keys, setting).seconds]
    parts += [our_cost(name, size, bench).of_fits(fits, network(name, size).epochs) for name in PAPER]
    return [*map(duration, parts), duration(sum(parts)), target]


def _abide(names: tuple[str, ...], target: str, bench: Bench) -> list[str]:
    """The first command on the GPU compiles what it needs."""
    sizes = (
        "subjects = 100\nregions = 8\nvolumes = 20" if bench.small else "subjects = 871\nregions = 110\nvolumes = 196"
    )
    folds, epochs = (2, 1) if bench.small else (10, _ABIDE_EPOCHS)
    models = "".join(f"[models.{name}]\nepochs = {epochs}\n" for name in names)
    benchmark = f'[benchmarks.age]\ndataset = "simulated"\ntargets = ["age"]\nsplit.folds = {folds}\n'
    (file := bench.folder / "abide.toml").write_text(f"[datasets.simulated]\n{sizes}\n{models}{benchmark}")
    ours, on_cpu = (time_command("bench", file, "--fresh", "--device", device) for device in (bench.device, "cpu"))
    return [duration(ours), duration(on_cpu), f"{on_cpu / ours:.1f}x", target]


TABLE = Table(
    ("study, scaled from one fit", "krr", *PAPER, "in all", "target"),
    {
        "HCP, 20 folds": partial(_paper, "HCP", 20, cohorts.NESTED, "under an hour"),
        "UKB, four targets, each with the preset for fluid intelligence": partial(
            _paper, "UKB", 4, cohorts.HOLDOUT, "under five minutes"
        ),
    },
)
ABIDE_TABLE = Table(
    (f"ABIDE-size command, 10 folds of {_ABIDE_EPOCHS} epochs", "on the GPU", "on the cores", "ratio", "target"),
    {"six networks": partial(_abide, tuple(NETWORKS), "5x"), "the paper's three": partial(_abide, tuple(PAPER), "1x")},
)
