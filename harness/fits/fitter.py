"""Fits a model to a job's training subjects, and predicts its test subjects."""

import math
import random
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..interface.arrays import Indices
from ..interface.connectomes import Connectomes
from ..interface.digests import derive_seed, digest
from ..interface.models import Choice, Curve, Epoch, Predictor, State, Training
from .features import prepare_features, with_own_columns
from .job import Job
from .outcome import ContractError, Outcome, predict_outputs, prefixed
from .reference import REFERENCE, reference_predictions

T = TypeVar("T")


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
    """Runs jobs in turn, and keeps the last views and features, with all that models have computed from them."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._views: dict[str, Callable[[], Any]] = {}
        self._features: dict[str, Callable[[], Any]] = {}

    def run(self, job: Job, threads: int, show: Callable[[Epoch], object]) -> Outcome:
        trace: list[float] = []
        pruned, thresholds = [False], job.pruning_thresholds

        def report(epoch: Epoch) -> bool:
            show(epoch)
            if epoch.validation is not None and job.fold.trial:
                trace.append(float(epoch.validation))
                pruned.append(len(trace) <= len(thresholds) and trace[-1] < thresholds[len(trace) - 1])
            return pruned[-1]

        with warnings.catch_warnings(record=True) as caught:
            _seed_globally(job.seed)
            model, start = job.config.make_model(), self._clock.now()
            cohort = self._cohort(job)
            prepared, used, state, notes = self._prepared(job, cohort)
            # Again, since features that were kept from the last job drew no random numbers.
            _seed_globally(job.seed)

            def given(subjects: Indices) -> Connectomes:
                return with_own_columns(prepared[np.searchsorted(used, subjects)], model.traits)

            test, final = given(np.flatnonzero(job.fold.test)), np.flatnonzero(job.fold.final[job.subjects])
            training = Training(
                connectomes=given(job.subjects),
                targets=job.targets,
                values=job.values,
                splits=job.fold.splits(job.subjects),
                final=final,
                groups=job.groups[job.subjects],
                seed=job.seed,
                unlabelled=test if model.traits.transductive else None,
                device=job.device,
                threads=threads,
                checkpoint=job.checkpoint,
                report=report,
            )
            predictor = model.fit(training)
            if not isinstance(predictor, Predictor):
                raise ContractError(f"fit returned a {type(predictor).__name__}. It must return a harness.Predictor")
            predicted = predict_outputs(predictor, test, job.targets)
            seconds = max(0.0, self._clock.now() - start)
            explained = given(job.subjects[final if job.requested.fitted else final[:0]])
            return Outcome(
                predicted=predicted,
                fitted=predict_outputs(predictor, explained, job.targets),
                state=_saved_state(job, predictor, state, cohort) if job.requested.state else {},
                seconds=seconds,
                device=str(predictor.device),
                chosen=tuple(map(_plain_choice, predictor.chosen)) if job.requested.details else (),
                curves=tuple(map(_plain_curve, predictor.curves)) if job.requested.details else (),
                trace=tuple(trace),
                stopped=any(pruned),
                warnings=_for_users([*notes, *caught]),
            )

    def _cohort(self, job: Job) -> Connectomes:
        """All the benchmark's subjects, as the job's views have them."""
        opened = self._kept(self._views, {view.key: view.open for view in job.views})
        cohort = Connectomes.of_views({view.name: opened[view.key] for view in job.views})
        return replace(cohort, covariates=job.covariates, covariate_names=job.covariate_names)

    def _prepared(
        self, job: Job, cohort: Connectomes
    ) -> tuple[Connectomes, Indices, State, list[warnings.WarningMessage]]:
        """The features of some of the cohort's subjects, their positions, what was estimated, and any warnings."""
        if not (job.config.transforms or job.design is not None or any(view.features for view in job.views)):
            return self._clock.watch(cohort), np.arange(len(cohort)), {}, []
        used = np.flatnonzero(job.fold.training | job.fold.test)
        design = None if job.design is None else job.design[used]

        def estimate() -> tuple[Connectomes, State, list[warnings.WarningMessage]]:
            # From the fold alone, so that models with the same transforms can share their features.
            _seed_globally(derive_seed(0, job.fold.fingerprint))
            training = np.flatnonzero(job.fold.final[used])
            with warnings.catch_warnings(record=True) as notes:
                return *prepare_features(cohort[used], job.config.make_transforms(), design, training=training), notes

        steps = [(one.name, one.source, one.options) for one in job.config.transforms]
        covariates = (job.covariates, job.covariate_names) if steps else ()
        key = digest([(view.name, view.key) for view in job.views], job.fold.fingerprint, steps, design, *covariates)
        features, state, notes = self._kept(self._features, {key: estimate})[key]
        features = replace(features, covariates=job.covariates[used], covariate_names=job.covariate_names)
        return self._clock.watch(features), used, state, notes

    def _kept(self, kept: dict[str, Callable[[], Any]], needed: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """The `needed` values by key. Others are freed first, so that those of two jobs are never held together."""
        for key in kept.keys() - needed.keys():
            del kept[key]
        for key in needed.keys() - kept.keys():
            kept[key] = self._clock.share(needed[key])
        return {key: kept[key]() for key in needed}


def _seed_globally(seed: int) -> None:
    """So that a plugin that draws from the global generators repeats too."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _saved_state(job: Job, predictor: Predictor, features: State, cohort: Connectomes) -> State:
    state, config = {**features, **prefixed("model/", predictor.state())}, job.config
    if config.traits.saves and not config.traits.transductive:
        traits, transforms = config.make_model().traits, config.make_transforms()
        state[REFERENCE] = reference_predictions(predictor, traits, job.targets, transforms, features, cohort)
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
