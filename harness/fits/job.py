"""A fit as a worker receives it, and its execution. No test subject's target is ever in a job."""

import math
import random
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..folds.fold import Fold
from ..interface.arrays import Floats, Indices
from ..interface.connectomes import Connectomes
from ..interface.digests import digest
from ..interface.models import Choice, Curve, Device, Epoch, Predictor, State, Target, Training
from .features import estimate_features
from .outcome import ContractError, Outcome, predict_outputs, prefixed
from .recipe import Recipe
from .witness import WITNESS, witness_outputs

T = TypeVar("T")


@dataclass(frozen=True)
class Wanted:
    """What a fit gives beside its test predictions."""

    details: bool = True
    """Chosen values and training curves."""
    fitted: bool = False
    state: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    edges: Path
    rows: Indices
    """The sample's subjects within `edges`. The fold, the groups, `design` and `covariates` cover these."""
    fold: Fold
    groups: Indices
    design: Floats | None
    """The confounds, where they are regressed from the edges."""
    covariates: Floats
    subjects: Indices
    """Whom the model learns from."""
    targets: tuple[Target, ...]
    values: Floats
    """`subjects` x targets."""
    seed: int
    wanted: Wanted = field(default_factory=Wanted)
    bar: tuple[float, ...] = ()
    """A trial stops where its n-th validation score is below the n-th of these."""
    device: Device = "cpu"


class Clock:
    """Times fits. This one counts all the time that passes."""

    def now(self) -> float:
        return time.perf_counter()

    def share(self, make: Callable[[], T]) -> Callable[[], T]:
        """Do work that several models may use. Each use calls the function that is returned."""
        value = make()
        return lambda: value

    def watch(self, cohort: Connectomes) -> Connectomes:
        """The same cohort, whose `shared` work this clock is told of."""
        return cohort


class Fitter:
    """Runs jobs in turn, and keeps the last cohort and features, with all that models have computed from them."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._kept: dict[str, tuple[str, Callable[[], Any]]] = {}

    def run(self, job: Job, threads: int, checkpoint: Path | None, show: Callable[[Epoch], object]) -> Outcome:
        trace: list[float] = []
        verdicts = [False]

        def report(epoch: Epoch) -> bool:
            show(epoch)
            if epoch.validation is not None and job.fold.trial:
                trace.append(float(epoch.validation))
                verdicts.append(len(trace) <= len(job.bar) and trace[-1] < job.bar[len(trace) - 1])
            return verdicts[-1]

        # A model that draws from the global generators repeats too.
        random.seed(job.seed)
        np.random.seed(job.seed)  # noqa: NPY002
        with warnings.catch_warnings(record=True) as caught:
            model, start = job.recipe.make_model(), self._clock.now()
            view, features = self._features(job)
            test, final = view(np.flatnonzero(job.fold.test)), np.flatnonzero(job.fold.final[job.subjects])
            training = Training(
                connectomes=view(job.subjects),
                targets=job.targets,
                values=job.values,
                splits=job.fold.splits(job.subjects),
                final=final,
                groups=job.groups[job.subjects],
                seed=job.seed,
                unlabelled=test if job.recipe.traits.transductive else None,
                device=job.device,
                threads=threads,
                checkpoint=checkpoint,
                report=report,
            )
            predictor = model.fit(training)
            if not isinstance(predictor, Predictor):
                raise ContractError(f"fit returned a {type(predictor).__name__}. It must return a harness.Predictor")
            predicted = predict_outputs(predictor, test, job.targets)
            seconds = max(0.0, self._clock.now() - start)
            explained = view(job.subjects[final if job.wanted.fitted else final[:0]])
            return Outcome(
                predicted=predicted,
                fitted=predict_outputs(predictor, explained, job.targets),
                state=_state(job, predictor, features, test) if job.wanted.state else {},
                seconds=seconds,
                device=str(predictor.device),
                chosen=tuple(map(_plain_choice, predictor.chosen)) if job.wanted.details else (),
                curves=tuple(map(_plain_curve, predictor.curves)) if job.wanted.details else (),
                trace=tuple(trace),
                stopped=any(verdicts),
                warnings=_for_users(caught),
            )

    def _features(self, job: Job) -> tuple[Callable[[Indices], Connectomes], State]:
        """A function that gives a view of some of the sample's subjects, and what their features were made with."""
        key = digest(str(job.edges), job.rows)
        cohort = self._keep("cohort", key, lambda: Connectomes.of(np.load(job.edges, mmap_mode="r"), job.rows))
        used, state = np.arange(len(job.rows)), {}
        if job.recipe.transform or job.design is not None:
            used = np.flatnonzero(job.fold.training | job.fold.test)
            design = None if job.design is None else job.design[used]

            def estimate(subjects: Connectomes = cohort[used]) -> tuple[Connectomes, State]:
                final = np.flatnonzero(job.fold.final[used])
                features, estimated = estimate_features(subjects, final, job.recipe.make_transform(), design)
                features.flags.writeable = False
                return Connectomes.of(features), estimated

            key = digest(key, job.fold.fingerprint, repr(job.recipe.transform), design)
            cohort, state = self._keep("features", key, estimate)
        cohort = self._clock.watch(cohort)
        return lambda rows: replace(cohort[np.searchsorted(used, rows)], covariates=job.covariates[rows]), state

    def _keep(self, slot: str, key: str, make: Callable[[], Any]) -> Any:
        if slot not in self._kept or self._kept[slot][0] != key:
            self._kept.pop(slot, None)  # Freed first, so that two are never held.
            self._kept[slot] = key, self._clock.share(make)
        return self._kept[slot][1]()


def _state(job: Job, predictor: Predictor, features: State, like: Connectomes) -> State:
    state = {**features, **prefixed("model/", predictor.state())}
    if job.recipe.traits.saves and not job.recipe.traits.transductive:
        state[WITNESS] = witness_outputs(predictor, job.targets, job.recipe.make_transform(), features, like)
    return state


def _plain_choice(choice: Choice) -> Choice:
    value = choice.value.item() if isinstance(choice.value, np.generic) else choice.value
    finite = isinstance(value, int | float) and math.isfinite(value)
    return Choice(str(choice.option), value if finite else str(value), choice.target, bool(choice.at_edge))


def _plain_curve(curve: Curve) -> Curve:
    return Curve(tuple(map(float, curve.loss)), tuple(map(float, curve.validation)), str(curve.score), curve.target)


def _for_users(caught: list[warnings.WarningMessage]) -> tuple[str, ...]:
    for_developers = DeprecationWarning, PendingDeprecationWarning, FutureWarning, ImportWarning, ResourceWarning
    shown = (
        f"{one.category.__name__}: {one.message}" for one in caught if not issubclass(one.category, for_developers)
    )
    return tuple(dict.fromkeys(shown))[:3]
