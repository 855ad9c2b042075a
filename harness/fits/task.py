"""A fit as the main process plans it: its cache key, and the job that it becomes."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..cohort.coding import Coding
from ..cohort.sample import Sample
from ..folds.fold import Fold
from ..interface.arrays import Floats, Indices, Mask
from ..interface.digests import derive_seed, digest
from ..interface.models import Device, Target
from .confounds import explained, fit_confounds
from .job import Job, Wanted
from .recipe import Recipe
from .shuffling import Shuffle


@dataclass(frozen=True, eq=False)
class Entrant:
    """A model in a benchmark."""

    benchmark: str
    name: str
    recipe: Recipe
    sample: Sample
    columns: tuple[int, ...]
    """The sample's targets that it takes, in the order of their names."""
    codings: tuple[Coding, ...]
    covariates: Floats
    seed: int
    memory: int
    timeout: float | None

    @property
    def batches(self) -> list[tuple[int, ...]]:
        """The targets of each of a fold's fits."""
        return self.batches_of(self.columns)

    def batches_of(self, columns: tuple[int, ...]) -> list[tuple[int, ...]]:
        return [(column,) for column in columns] if self.recipe.traits.one_target or not columns else [columns]

    @cached_property
    def inputs_digest(self) -> str:
        return digest(self.sample.inputs_digest, self.covariates)


@dataclass(frozen=True, eq=False)
class Task:
    entrant: Entrant
    recipe: Recipe
    """The entrant's, or that of a trial."""
    fold: Fold
    columns: tuple[int, ...]
    shuffle: Shuffle | None = None
    wanted: Wanted = field(default_factory=Wanted)
    bar: tuple[float, ...] = ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self.entrant.sample.targets[column] for column in self.columns)

    @property
    def seed(self) -> int:
        target = self.targets[0].name if self.recipe.traits.one_target else None
        return derive_seed(self.entrant.seed, self.entrant.name, self.fold.repeat, self.fold.number, target)

    @property
    def learners(self) -> Mask:
        """The training and validation subjects that the model receives."""
        if self.recipe.traits.one_target:
            return self.fold.training & ~np.isnan(self.entrant.sample.values[:, self.columns[0]])
        return self.fold.training

    @cached_property
    def key(self) -> str:
        return digest(
            self.fold.roles,
            self.entrant.sample.values[:, self.columns][self.fold.training],
            [
                self.recipe.fingerprint,
                self.entrant.inputs_digest,
                (self.fold.validated, self.fold.trial, self.seed, self.bar, vars(self.wanted)),
                [(target.name, target.classes) for target in self.targets],
                self.shuffle and self.shuffle.fingerprint,
            ],
        )

    def values(self) -> Floats:
        """All subjects x permutations x targets: what is learned and scored. Without a shuffle, one permutation."""
        sample = self.entrant.sample
        values = sample.values[:, self.columns]
        if self.shuffle is None:
            return scored_values(sample, self.fold, values)[:, None]
        # Freedman and Lane (1983): residuals are permuted, and the confounds' fit stays with its subject.
        fit = np.zeros_like(values)
        if sample.confounds:
            continuous = [not target.classes for target in self.targets]
            fit[:, continuous] = _confound_fit(sample, self.fold, values[:, continuous])
        shuffled = self.shuffle.apply(values - fit) + fit[:, None]
        return scored_values(sample, self.fold, shuffled.reshape(len(values), -1)).reshape(shuffled.shape)

    def job(self, edges: Path, rows: Indices, device: Device) -> Job:
        sample, values, targets = self.entrant.sample, self.values(), self.targets
        learned = self.learners
        if self.shuffle and len(self.shuffle.numbers) > 1:
            targets = tuple(Target(f"{one.name} #{n}", one.classes) for n in self.shuffle.numbers for one in targets)
        covariates = self.entrant.covariates
        return Job(
            recipe=self.recipe,
            edges=edges,
            rows=rows,
            fold=self.fold,
            groups=sample.groups,
            design=sample.design if sample.residualize_edges else None,
            covariates=np.where(np.isnan(covariates), known_mean(covariates[self.fold.final]), covariates),
            subjects=np.flatnonzero(learned),
            targets=targets,
            values=values[learned].reshape(learned.sum(), -1),
            seed=self.seed,
            wanted=self.wanted,
            bar=self.bar,
            device=device,
        )


def scored_values(sample: Sample, fold: Fold, values: Floats) -> Floats:
    """Subjects x targets, less the confounds' fit on the fold's training subjects."""
    regressed = sample.confounds and not sample.residualize_edges
    return values - _confound_fit(sample, fold, values) if regressed else values


def known_mean(values: Floats) -> Floats:
    """Over the first axis, without NaN, and 0 where nothing is known."""
    return np.asarray(np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1))


def _confound_fit(sample: Sample, fold: Fold, values: Floats) -> Floats:
    return explained(sample.design, fit_confounds(sample.design[fold.final], values[fold.final]))
