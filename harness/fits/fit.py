"""A fit as the main process plans it: its cache key, and the job that it becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..cohort.sample import Sample
from ..cohort.view_files import MappedView
from ..folds.fold import Fold
from ..interface.arrays import Floats, Mask
from ..interface.digests import derive_seed, digest
from ..interface.models import Device, Target
from .benchmark_model import BenchmarkModel
from .confounds import explained, fit_confounds, known_mean
from .job import Job, RequestedOutputs
from .model_config import ModelConfig
from .shuffling import Shuffle


@dataclass(frozen=True, eq=False)
class Fit:
    """One training of one model in one fold. It is the unit of the cache."""

    model: BenchmarkModel
    fold: Fold
    columns: tuple[int, ...]
    """The positions of its targets among the sample's."""
    shuffle: Shuffle | None = None
    requested: RequestedOutputs = field(default_factory=RequestedOutputs)
    options: Mapping[str, object] = field(default_factory=dict)
    """What a search has set, by dotted key."""
    pruning_thresholds: tuple[float, ...] = ()
    member_outputs: Floats | None = None
    """All subjects x the outputs of the model's members, where it has members."""

    @cached_property
    def config(self) -> ModelConfig:
        return self.model.config.with_options(self.options) if self.options else self.model.config

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self.model.sample.targets[column] for column in self.columns)

    @property
    def seed(self) -> int:
        target = self.targets[0].name if self.config.traits.one_target else None
        return derive_seed(self.model.seed, self.model.name, self.fold.repeat, self.fold.number, target)

    @property
    def learners(self) -> Mask:
        """The training and validation subjects that the model receives."""
        if self.config.traits.one_target:
            return self.fold.training & ~np.isnan(self.model.sample.values[:, self.columns[0]])
        return self.fold.training

    @cached_property
    def key(self) -> str:
        return digest(
            self.fold.roles,
            self.member_outputs,
            self.model.sample.values[:, self.columns][self.fold.training],
            [
                self.config.fingerprint,
                self.model.inputs_digest,
                [member.name for member in self.model.members],
                (self.fold.validated, self.fold.trial, self.seed, self.pruning_thresholds, vars(self.requested)),
                [(target.name, target.classes) for target in self.targets],
                self.shuffle and self.shuffle.fingerprint,
            ],
        )

    def values(self) -> Floats:
        """All subjects x permutations x targets: what is learned and scored. Without a shuffle, one permutation."""
        sample = self.model.sample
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

    def job(self, views: tuple[MappedView, ...], device: Device, result: Path, log: Path) -> Job:
        sample, values, targets = self.model.sample, self.values(), self.targets
        learned = self.learners
        if self.shuffle and len(self.shuffle.numbers) > 1:
            targets = tuple(Target(f"{one.name} #{n}", one.classes) for n in self.shuffle.numbers for one in targets)
        covariates, names = self.model.covariates, self.model.covariate_names
        if self.member_outputs is not None:
            covariates, members = self.member_outputs, self.model.members
            names = tuple(member.name for member in members for _ in range(covariates.shape[1] // len(members)))
        return Job(
            model=self.model.full_name,
            config=self.config,
            views=views,
            fold=self.fold,
            groups=sample.groups,
            design=sample.design if sample.residualize_edges else None,
            covariates=np.where(np.isnan(covariates), known_mean(covariates[self.fold.final]), covariates),
            covariate_names=names,
            subjects=np.flatnonzero(learned),
            targets=targets,
            values=values[learned].reshape(learned.sum(), -1),
            seed=self.seed,
            requested=self.requested,
            pruning_thresholds=self.pruning_thresholds,
            device=device,
            result=result,
            log=log,
        )


def scored_values(sample: Sample, fold: Fold, values: Floats) -> Floats:
    """Subjects x targets, less the confounds' fit on the fold's training subjects."""
    regressed = sample.confounds and not sample.residualize_edges
    return values - _confound_fit(sample, fold, values) if regressed else values


def _confound_fit(sample: Sample, fold: Fold, values: Floats) -> Floats:
    return explained(sample.design, fit_confounds(sample.design[fold.final], values[fold.final]))
