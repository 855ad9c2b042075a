"""Loads the subjects that a saved model is applied to, and checks them against its training data."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..cohort.coding import Coding, covariate_names, encode
from ..cohort.common_regions import narrowed, positions_by_name
from ..cohort.datasets import DatasetNeeds, follow_withdrawals, load_views
from ..cohort.loading import LoadedView
from ..cohort.other_cohort import ViewShape
from ..cohort.views import matching_view, positions_in
from ..interface.arrays import Floats, Indices
from ..interface.connectomes import Connectomes
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.identifiers import match_subjects
from ..interface.reporter import Reporter
from ..results.folder import ResultsFolder, default_results
from ..results.ownership import is_ours
from ..spec.reading import Spec
from .model_files import SavedModel

_BATCH_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class NewSubjects:
    saved: SavedModel
    views: Sequence[tuple[LoadedView, Indices]]
    """For each of the model's views, the dataset's, with the positions of the subjects who can be predicted."""
    covariates: Floats
    covariate_names: tuple[str, ...]
    design: Floats | None
    notes: list[str]

    @property
    def identifiers(self) -> list[str]:
        first, rows = self.views[0]
        return [first.subjects[row] for row in rows.tolist()]

    def with_members(self, members: Mapping[str, tuple[Sequence[str], Floats]]) -> "NewSubjects":
        """Those whom every member has predicted. `members` has each one's identifiers, and subjects x outputs."""
        positions = [match_subjects(self.identifiers, identifiers) for identifiers, _ in members.values()]
        kept = np.logical_and.reduce([own >= 0 for own in positions])
        lacking = [] if kept.all() else [f"Subjects whom a member cannot predict are left out: {(~kept).sum():,}."]
        return replace(
            self,
            notes=[*self.notes, *lacking],
            views=[(view, rows[kept]) for view, rows in self.views],
            covariates=np.hstack([one[own[kept]] for (_, one), own in zip(members.values(), positions, strict=True)]),
            covariate_names=tuple(name for name, (_, outputs) in members.items() for _ in range(outputs.shape[1])),
            design=None if self.design is None else self.design[kept],
        )

    def batches(self) -> Iterator[tuple[Connectomes, Floats | None]]:
        """Some subjects at a time, with their confounds, so that the cohort is never copied whole."""
        step = max(128, _BATCH_VALUES // sum(view.edges.edge_count for view, _ in self.views))
        for part in (slice(start, start + step) for start in range(0, len(self.covariates), step)):
            views = {
                trained.name: Connectomes.of(
                    np.concatenate(list(view.edges.chunks(rows[part]))),
                    covariates=self.covariates[part],
                    covariate_names=self.covariate_names,
                    timeseries=list(view.series.read(rows[part], view.edges.kept)) if view.series else None,
                    features=not len(view.edges.regions),
                )
                for trained, (view, rows) in zip(self.saved.views, self.views, strict=True)
            }
            yield Connectomes.of_views(views), None if self.design is None else self.design[part]


def load_subjects(
    saved: SavedModel, covariate_means: Floats, spec: Spec, dataset: str | None, reporter: Reporter, faults: Faults
) -> NewSubjects:
    notes = ["This model was trained on simulated data."] if saved.simulated else []
    loaded = _load(saved, spec, dataset, reporter, faults)
    views = [_as_trained(view, trained.shape, saved, notes) for trained, view in zip(saved.views, loaded, strict=True)]
    first, positions = views[0], [positions_in(view, views[0]) for view in views]
    usable = np.logical_and.reduce([own >= 0 for own in positions])
    if not usable.all():
        notes.append(f"Subjects who lack one of the model's views are left out: {(~usable).sum():,}.")
    for view, own in zip(views, positions, strict=True):
        usable &= view.summary.usable[own]
    design = _confounds(saved, first, notes)
    if design is not None and saved.residualize == "edges":
        usable &= ~np.isnan(design).any(axis=1)
    covariates = _coded(saved.covariates, first)
    for label in saved.labels:
        if lacking := (usable & ~first.column(label).present).sum():
            notes.append(f'Subjects who lack "{label}" are left out: {lacking:,}.')
        usable &= first.column(label).present
    covariates = np.where(np.isnan(covariates), covariate_means, covariates)
    rows = [(view, own[usable]) for view, own in zip(views, positions, strict=True)]
    design = None if design is None else design[usable]
    return NewSubjects(saved, rows, covariates[usable], covariate_names(saved.covariates), design, notes)


def _load(saved: SavedModel, spec: Spec, name: str | None, reporter: Reporter, faults: Faults) -> list[LoadedView]:
    if name is None and len(spec.datasets) != 1:
        raise InputError(f"say which dataset to predict with --dataset. {suggest('', spec.datasets)}")
    name = name or next(iter(spec.datasets))
    if name not in spec.datasets:
        raise InputError(f'no dataset is named "{name}". {suggest(name, spec.datasets)}')
    faults.keep_only("plugins", f"datasets.{name}")
    if not (tables := spec.datasets[name]):
        faults.raise_any()
    assert tables
    used = [matching_view(view.name, view.default, name, tables) for view in saved.views]
    columns = [coding.column for coding in (*saved.confounds, *saved.covariates) if coding.column not in saved.labels]
    needs = DatasetNeeds(dict.fromkeys(used, saved.timeseries), columns, list(saved.labels))
    # The regions to drop are those that the model was trained without.
    filled = {view: replace(one, keys=one.keys.model_copy(update={"impute": "zero"})) for view, one in tables.items()}
    results = default_results(spec.project.folder)
    with _cache(results, name) as cache:
        loaded = load_views(name, needs, replace(spec, datasets={name: filled}), cache, reporter, faults)
    follow_withdrawals({name: loaded}, results, spec, reporter)
    faults.raise_any()
    return [loaded[view] for view in used]


def _as_trained(view: LoadedView, trained: ViewShape, saved: SavedModel, notes: list[str]) -> LoadedView:
    """With the regions that the model was trained on."""
    kept, unit = np.array(trained.kept_regions, bool), "edges" if trained.kept_regions else "features"
    by_name = positions_by_name(trained.names, np.flatnonzero(kept), view) if len(kept) else None
    if by_name is not None and (by_name >= 0).all():
        view = narrowed(view, by_name)
    elif len(kept) == len(view.edges.regions):
        view = narrowed(view, np.flatnonzero(kept))
    usable = view.summary.usable
    trained.check_fits(ViewShape.of(view, np.flatnonzero(usable)), view.view)
    if saved.timeseries and not view.series:
        raise InputError("the model needs time series, and this dataset has none. Give it one that reads them.")
    if not usable.all():
        notes.append(f"Subjects with more than half of their {unit} missing are left out: {(~usable).sum():,}.")
    if removed := (~view.edges.regions).sum():
        notes.append(f"Regions that the model was trained without are left out: {removed:,}.")
    if filled := np.count_nonzero(view.summary.missing[usable]):
        filling = "0" if len(kept) else "the training subjects' mean"
        notes.append(f"Subjects with missing {unit}, which were filled with {filling}: {filled:,}.")
    return view


@contextlib.contextmanager
def _cache(results: ResultsFolder, dataset: str) -> Iterator[Path]:
    """The one that a run has made, or else one that is not kept, since no later withdrawal would reach it."""
    if results.parsed(dataset).exists() and is_ours(results.cache):
        yield results.parsed(dataset)
    else:
        with TemporaryDirectory(prefix="harness-predict-", ignore_cleanup_errors=True) as folder:
            yield Path(folder, "dataset")


def _coded(codings: Sequence[Coding], loaded: LoadedView) -> Floats:
    return encode(codings, [loaded.column(coding.column) for coding in codings], len(loaded.subjects))


def _confounds(saved: SavedModel, loaded: LoadedView, notes: list[str]) -> Floats | None:
    names = [coding.column for coding in saved.confounds]
    absent = [name for name in names if name not in loaded.columns]
    if not names:
        return None
    if saved.residualize == "targets":
        fitted = f"This model was fitted to residuals, after regressing out {listing(names, 20)}."
        if absent:
            notes.append(f"{fitted} The phenotypes lack {listing(absent)}, so the predictions are residuals too.")
            return None
        notes.append(f"{fitted} The confounds' fit is added back.")
    design = _coded(saved.confounds, loaded)
    if lacking := np.isnan(design).any(axis=1).sum():
        notes.append(f"Subjects who lack a confound have no prediction: {lacking:,}.")
    return design
