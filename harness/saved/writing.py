"""Writes a model that was refitted on all of a benchmark's subjects."""

from collections.abc import Sequence
from pathlib import Path

from ..experiments.fitting import FinishedFit
from ..experiments.study import Study
from ..fits.confounds import fit_confounds, known_mean
from ..fits.outcome import prefixed, write_arrays
from ..interface.digests import file_digest
from ..interface.models import State
from .model_files import SavedModel, SavedPart, SavedPlugin, SavedView


def write_model(fits: Sequence[FinishedFit], study: Study, folder: Path) -> None:
    saved, arrays = _as_saved(fits, study)
    write_arrays(folder / "arrays.npz", arrays)
    saved = saved.model_copy(update={"arrays_digest": file_digest(folder / "arrays.npz")})
    (folder / "model.json").write_text(saved.model_dump_json(indent=1), "utf-8")


def _as_saved(fits: Sequence[FinishedFit], study: Study) -> tuple[SavedModel, State]:
    model, final = fits[0].model, fits[0].fold.final
    sample, dataset = model.sample, model.sample.datasets[0]
    arrays = {"covariate_means": known_mean(model.covariates[final])}
    for position, fit in enumerate(fits):
        arrays |= prefixed(f"{position}/", fit.outcome.state)
        if sample.confounds and not sample.residualize_edges:
            values = sample.values[:, fit.columns][final]
            arrays[f"{position}/target_confounds"] = fit_confounds(sample.design[final], values)
    members = {}
    for position, member in enumerate(model.members):
        members[member.name], own = _as_saved([one for fit in fits for one in fit.members[position]], study)
        arrays |= prefixed(f"member{position}/", own)
    default = next(iter(study.spec.datasets[dataset] or ()))
    saved = SavedModel(
        parts=tuple(
            SavedPart(
                model=SavedPlugin.of(fit.config.plugin),
                transforms=tuple(map(SavedPlugin.of, fit.config.transforms)),
                targets=fit.targets,
            )
            for fit in fits
        ),
        views=tuple(SavedView(name=view.name, default=view.name == default, shape=view.shape) for view in model.views),
        timeseries=model.config.traits.timeseries,
        confounds=sample.confounds,
        residualize="edges" if sample.residualize_edges else "targets",
        covariates=model.codings,
        labels=model.config.traits.labels,
        subjects=int(final.sum()),
        simulated=study.datasets[dataset].record.simulated,
        members=members,
    )
    return saved, arrays
