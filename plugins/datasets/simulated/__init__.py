"""The `simulated` dataset: a cohort whose best possible scores are known."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field

from harness import (
    Cohort,
    Description,
    Factories,
    Floats,
    Indices,
    InputError,
    OneOrMore,
    Request,
    check_memory,
    check_shape,
    hookimpl,
    listing,
    suggest,
)

from ..reading.description import describe_measure
from ..reading.options import SeriesOptions
from ..reading.views import SERIES_OPTIONS
from .connectomes import (
    NETWORKS,
    SOURCES,
    Coupling,
    DrawnConnectomes,
    Memberships,
    draw_connectomes,
    draw_drives,
    edge_weights,
    region_coordinates,
    region_names,
    region_networks,
)
from .features import draw_features
from .phenotypes import COVARIATES, draw_phenotypes, linear_weights, score_names, stream
from .series import SimulatedSeries, estimate_into


class _Design(NamedTuple):
    subjects: int
    regions: int
    targets: int
    family_size: int
    sites: int
    strength: float


_PRESETS = {
    "small": _Design(subjects=400, regions=30, targets=3, family_size=4, sites=4, strength=0.7),
    "hcp": _Design(subjects=953, regions=419, targets=58, family_size=4, sites=4, strength=0.35),
    "ukb": _Design(subjects=8_868, regions=55, targets=4, family_size=1, sites=4, strength=0.5),
}
_DEFAULT_VOLUMES = 200
_PHENOTYPE_OPTIONS = {*_Design._fields, "preset", "missing", "seed"} - {"regions"}


class Simulated(SeriesOptions):
    """Simulated correlation matrices, families, sites, confounds and targets, with known best scores."""

    preset: Literal["small", "hcp", "ukb"] = Field(
        "small", description="Gives the size and the strength, where they are left out."
    )
    subjects: int | None = Field(None, ge=4)
    """The number of subjects."""
    regions: int | None = Field(None, ge=NETWORKS)
    """The number of regions."""
    targets: int | None = Field(None, ge=1, le=10_000, description="How many of score_1, score_2, ... there are.")
    family_size: int | None = Field(None, ge=1, le=100, description="Families have from one to this many members.")
    sites: int | None = Field(None, ge=1, le=1_000)
    """The number of sites. A family is at one site."""
    strength: float | None = Field(None, ge=0, le=1, description="The best possible r for score_1.")
    missing: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="The share of each target that is left blank, at random. `age`, `sex` and `motion` stay whole.",
    )
    seed: int | None = Field(None, description="By default, the seed of the benchmarks file.")
    volumes: int | None = Field(
        None,
        ge=3,
        le=100_000,
        description="Estimate the edges from time series this long. Shorter scans predict worse.",
    )
    couplings: OneOrMore[Coupling] = Field(
        get_args(Coupling),
        description="Those that carry the subject's signal. The others are drawn again, unrelated to any phenotype. "
        "`[]` gives no signal.",
    )
    draw: int = Field(
        0, ge=0, description="Each number gives the same couplings with another background and other noise."
    )
    atlas_regions: int | None = Field(
        None, ge=NETWORKS, description="The same couplings and phenotypes, in an atlas with this many regions."
    )
    features: int | None = Field(
        None,
        ge=1,
        description="A table of this many features, in place of the edges. Each follows one coupling with r of about"
        " 0.7, and their units differ.",
    )

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        """The phenotypes depend on `regions`, so a view's `regions` becomes its `atlas_regions`."""
        if fixed := sorted(key for key in _PHENOTYPE_OPTIONS & replaced.keys() if replaced[key] != options.get(key)):
            raise InputError(
                f"a view cannot change {listing(fixed)}, since all views have the same subjects and phenotypes. Use a "
                "second dataset, or `couplings` and `draw` to vary the connectomes."
            )
        inherited = {key: options[key] for key in options if not ("features" in replaced and key in SERIES_OPTIONS)}
        return inherited | {"atlas_regions" if key == "regions" else key: value for key, value in replaced.items()}

    @property
    def _design(self) -> _Design:
        return _PRESETS[self.preset]._replace(**self.model_dump(include=set(_Design._fields), exclude_none=True))

    @property
    def _regions(self) -> int:
        return self.atlas_regions or self._design.regions

    @property
    def _variant(self) -> str:
        """A name for the random numbers of these connectomes. It is empty for those that the phenotypes follow."""
        carried = [name for name in get_args(Coupling) if name in self.couplings]
        original = carried == list(get_args(Coupling)) and not self.draw and self._regions == self._design.regions
        return "" if original else f" {''.join(carried)} {self.draw} {self._regions}"

    @property
    def target_sets(self) -> dict[str, tuple[str, ...]]:
        return {"scores": score_names(self._design.targets)}

    def planted(self, column: str) -> Floats:
        """Each edge's weight in the linear function behind `column`, up to scale. Most are 0."""
        weights = linear_weights(self.target_sets["scores"])
        if column not in weights:
            raise InputError(f'"{column}" follows no single linear function of the edges. {suggest(column, weights)}')
        return edge_weights(weights[column], self._regions)

    def describe(self) -> Description:
        detail = "It draws correlation matrices for families at several sites, and targets that depend on them."
        return Description("the simulator of connectome-harness", detail)

    def load(self, request: Request) -> Cohort:
        import pandas as pd

        design, seed = self._design, request.seed if self.seed is None else self.seed
        self._check(request)
        sizes = stream(seed, "family").integers(1, design.family_size, design.subjects, endpoint=True)
        families = np.repeat(np.arange(design.subjects), sizes)[: design.subjects]
        sites = families % design.sites
        couplings, connectomes = self._draw_connectomes(seed, Memberships(families, sites), request)
        drawn = draw_phenotypes(seed, couplings, families, self.target_sets["scores"], design.strength)
        columns = {name: phenotype.values for name, phenotype in drawn.items()}
        for name in columns.keys() - COVARIATES:
            blanks = round(self.missing * design.subjects)
            columns[name][stream(seed, f"missing {name}").choice(design.subjects, blanks, replace=False)] = np.nan
        # The seed is in the identifiers, since cohorts of different seeds share no subject, family or site.
        subjects = _labels(f"sim{seed}-", np.arange(design.subjects))
        groups = {"family": _labels(f"family{seed}-", families), "site": _labels(f"site{seed}-", sites)}
        # Noise or a lost coupling lowers the best score by an unknown amount, unless it is chance already.
        exact = not (self._variant or self.features or self.series_options)
        cohort = Cohort(
            subjects,
            connectomes.edges,
            pd.DataFrame({**groups, **columns}, index=subjects),
            regions=region_names(self._regions),
            networks=region_networks(self._regions),
            coordinates=region_coordinates(self._regions),
            simulated=True,
            best={name: phenotype.best for name, phenotype in drawn.items() if exact or not phenotype.best},
            measure=self.measure or "correlation",
        )
        if self.features:
            rng = stream(seed, f"features{self._variant}")
            values, names = draw_features(rng, connectomes.couplings, self.features)
            return replace(
                cohort, edges=values, regions=None, networks=None, coordinates=None, features=names, measure=""
            )
        return self._with_series(cohort, connectomes, seed, request)

    def _check(self, request: Request) -> None:
        design = self._design
        if self.features:
            self.refuse_series_options("`features` asks for a table", "remove `features`")
            check_memory(32 * design.subjects * self.features, f"{self.features:,} features", "Use fewer features")
        check_shape(design.subjects, max(design.regions, self._regions))
        check_memory(16 * design.subjects * design.targets, f"{design.targets:,} targets", "Use fewer targets")
        if self._has_series(request):
            needed = 4 * self._regions * (design.subjects * SOURCES + 8 * (self.volumes or 0) * request.cores)
            check_memory(needed, "drawing the time series", "Use fewer subjects, regions or volumes")

    def _has_series(self, request: Request) -> bool:
        return bool(self.series_options or request.timeseries) and not self.features

    def _draw_connectomes(self, seed: int, groups: Memberships, request: Request) -> tuple[Floats, DrawnConnectomes]:
        """The subjects x couplings that the phenotypes follow, and the connectomes that the options ask for."""
        rng, keep = stream(seed, "edges"), self._has_series(request)
        drives = draw_drives(rng, groups.families)
        first = draw_connectomes(rng, drives, groups, self._design.regions, request.cores, keep_loadings=keep)
        if not self._variant:
            return first.couplings, first
        couplings, rng = first.couplings, stream(seed, f"edges{self._variant}")
        del first  # Two cohorts' edges may not fit in memory.
        carried = [name in self.couplings for name in get_args(Coupling)]
        drives = np.where(carried, drives, draw_drives(rng, groups.families))
        return couplings, draw_connectomes(rng, drives, groups, self._regions, request.cores, keep_loadings=keep)

    def _with_series(self, cohort: Cohort, connectomes: DrawnConnectomes, seed: int, request: Request) -> Cohort:
        volumes, measure = self.volumes or _DEFAULT_VOLUMES, self.measure or "correlation"
        series_seed = int(stream(seed, f"series{self._variant}").integers(2**63))
        series = SimulatedSeries(connectomes.loadings, volumes, series_seed)
        if self.series_options:
            estimate_into(cohort.edges, series, measure, request.cores)
            cohort = replace(cohort, how_read=(describe_measure(measure, [volumes]),))
        return replace(cohort, timeseries=series) if request.timeseries else cohort


def _labels(prefix: str, codes: Indices) -> list[str]:
    """Numbered from 1, and padded so that they sort as the numbers do."""
    width = len(str(codes.max() + 1))
    return [f"{prefix}{number:0{width}}" for number in (codes + 1).tolist()]


@hookimpl
def harness_datasets() -> Factories:
    return {"simulated": Simulated}
