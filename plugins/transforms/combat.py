"""ComBat (Johnson et al., 2007; Fortin et al., 2018): removes each site's shift and scale from every edge."""

import warnings
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from harness import (
    Connectomes,
    Description,
    Edges,
    Factories,
    Floats,
    Indices,
    InputError,
    Mask,
    OneOrMore,
    State,
    Traits,
    Transform,
    hookimpl,
)

from ..references import FORTIN, JOHNSON
from ..wording import listed

# With fewer subjects, a mean and a variance would give away their own edges.
FEWEST_SUBJECTS = 3
# The fewer the sites, the more precise their differences are than the priors assume, and the less is removed.
_FEW_SITES = 5
# In standard deviations of one subject.
_MAX_LEFT = 0.3
_BLOCK_VALUES = 250_000
# Edges are float32, so a spread under this share of an edge's size is rounding.
_CONSTANT = 1e-6
_COLLINEAR = 1e-8
_TOLERANCE = 1e-7
_MAX_STEPS = 1_000


class ComBat(Transform):
    """Removes the sites' differences in each edge's mean and variance, as estimated on the training subjects."""

    site: str = Field(
        min_length=1,
        description="The column that names each subject's site or scanner. Numbers are read as labels. No subject "
        "may lack it.",
    )
    keep: OneOrMore[str] = Field(
        (),
        description="Columns whose linear effects are kept, even where the sites differ in them. A missing value "
        "takes the training mean.",
    )
    empirical_bayes: bool | Literal["auto"] = Field(
        "auto",
        description="`true` shrinks each site's estimates towards their mean over the edges, as published. `false` "
        'removes each site\'s own mean and variance in full. `"auto"` shrinks, unless that would leave '
        "the sites apart.",
    )

    @field_validator("keep")
    @classmethod
    def _check_keep(cls, keep: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if info.data.get("site") in keep:
            raise ValueError("the site cannot be both removed and kept. Take its column out of keep")
        return tuple(dict.fromkeys(keep))

    @property
    def traits(self) -> Traits:
        return Traits(columns=(self.site, *self.keep), labels=(self.site,))

    def describe(self) -> Description:
        kept = f", and kept the effects of {listed(self.keep)}" if self.keep else ""
        shrinkage = {
            True: "Its estimates were shrunk by empirical Bayes.",
            False: "Its estimates were not shrunk by empirical Bayes.",
            "auto": "Its estimates were shrunk by empirical Bayes, unless that would have left the sites apart.",
        }
        details = [
            f"ComBat removed the effect of {self.site} on each feature’s mean and variance{kept}.",
            shrinkage[self.empirical_bayes],
        ]
        return Description("ComBat harmonisation", details, [JOHNSON, FORTIN])

    def estimate(self, training: Connectomes) -> State:
        training = training[self._usable(training)]
        sites, site_count, kept = self._design(training)
        present, positions = np.unique(sites, return_inverse=True)
        fit = _regress(training, positions, kept)
        if fit.rank < _rank(kept - kept.mean(axis=0), kept):
            warnings.warn(
                "combat could not keep all of keep, since some of it does not vary within the sites. That part was "
                "removed with the sites.",
                stacklevel=1,
            )
        shifts, scales = np.zeros((site_count, training.edge_count)), np.ones((site_count, training.edge_count))
        shifts[present], scales[present] = _site_effects(fit, self.empirical_bayes)
        estimated = np.isin(np.arange(site_count), present)
        return {"mean": fit.mean, "slopes": fit.slopes, "shifts": shifts, "scales": scales, "estimated": estimated}

    def apply(self, state: State, connectomes: Connectomes) -> Edges:
        sites, _, kept = self._design(connectomes)
        features = np.empty((len(connectomes), connectomes.edge_count), np.float32)
        for site in np.unique(sites):
            members = np.flatnonzero(sites == site)
            if not (estimated := state["estimated"][site]):
                warnings.warn(
                    "combat left the subjects of some sites as they are, since it had fewer than three training "
                    "subjects from each.",
                    stacklevel=1,
                )
            for part in connectomes[members].chunks():
                rows = members[part]
                edges = connectomes[rows].edges
                features[rows] = _adjusted(edges, kept[rows], state, site) if estimated else edges
        return features

    def _design(self, connectomes: Connectomes) -> tuple[Indices, int, Floats]:
        """Each subject's site, numbered from 0; the number of sites; and subjects x the columns that code `keep`."""
        indicators = _columns(connectomes, self.site)
        if not np.isin(indicators, (0, 1)).all() or (indicators.sum(axis=1) > 1).any():
            raise InputError("every subject needs a site, coded as a class.", key="site")
        kept = connectomes.covariates[:, [name in self.keep for name in connectomes.covariate_names]]
        return _levels(indicators), 1 + indicators.shape[1], kept

    def _usable(self, training: Connectomes) -> Mask:
        """All but the subjects of a site, or of a class in `keep`, that is too small to get estimates of its own."""
        columns = [_columns(training, name) for name in (self.site, *self.keep)]
        classes = [_levels(each) for each in columns if _is_class(each)]
        usable, before = np.ones(len(training), bool), 0
        while before != (before := int(usable.sum())):
            for levels in classes:
                usable &= np.bincount(levels, usable)[levels] >= FEWEST_SUBJECTS
        if not usable.any():
            raise InputError(
                f"combat needs a site with {FEWEST_SUBJECTS} or more training subjects, and as many in each class of "
                "keep. Check that `site` names the column of sites, or leave out the transform.",
                key="site",
            )
        return usable


def _columns(connectomes: Connectomes, name: str) -> Floats:
    """Subjects x the covariates that code one phenotype."""
    return connectomes.covariates[:, [each == name for each in connectomes.covariate_names]]


def _is_class(columns: Floats) -> bool:
    """Whether they are indicators. Where a class is missing, they hold one further value, which is their mean."""
    return all(
        len(set(column.tolist()) - {0, 1}) <= 1 and 0 <= column.min() <= column.max() <= 1 for column in columns.T
    )


def _levels(indicators: Floats) -> Indices:
    """Each subject's level, from indicators of all levels but the first. A missing one counts as the most common."""
    levels: Indices = np.column_stack([1 - indicators.sum(axis=1), indicators]).argmax(axis=1)
    return levels


class _Regression(NamedTuple):
    """Every edge, on the sites and the kept columns."""

    sizes: Floats
    """Sites x 1."""
    mean: Floats
    """α, by edge: the mean of the sites' effects, weighted by size."""
    slopes: Floats
    """β, as kept columns x edges."""
    differences: Floats
    """Sites x edges: each site's effect, less α."""
    squares: Floats
    """Sites x edges: the sums of squared residuals."""
    rank: int
    """Of the kept columns, within sites."""


def _regress(connectomes: Connectomes, sites: Indices, kept: Floats) -> _Regression:
    """`sites` has no gaps. The slopes come from within the sites, so what is collinear with them gets no weight."""
    members = (sites == np.arange(sites.max() + 1)[:, None]).astype(np.float64)
    sizes = members.sum(axis=1, keepdims=True)
    kept_means = members @ kept / sizes
    within = kept - kept_means[sites]
    rank, lengths = _rank(within, kept), _lengths(kept)
    left, values, right = np.linalg.svd(within / lengths, full_matrices=False)
    solver = (right[:rank] / lengths).T / values[:rank] @ left[:, :rank].T
    effects, squares = np.empty((2, len(sizes), connectomes.edge_count))
    slopes = np.empty((kept.shape[1], connectomes.edge_count))
    width = max(1, _BLOCK_VALUES // len(sites))
    for block in (slice(start, start + width) for start in range(0, connectomes.edge_count, width)):
        edges = connectomes.edge_range(block).astype(np.float64)
        slopes[:, block] = solver @ edges
        effects[:, block] = members @ edges / sizes - kept_means @ slopes[:, block]
        edges -= np.hstack([members.T, kept]) @ np.vstack([effects[:, block], slopes[:, block]])
        squares[:, block] = members @ np.square(edges, out=edges)
    mean = (sizes * effects).sum(axis=0) / len(sites)
    return _Regression(sizes, mean, slopes, effects - mean, squares, rank)


def _lengths(kept: Floats) -> Floats:
    """What frees each column (subjects x columns) of its unit. A constant gets an infinite length."""
    return np.where(np.ptp(kept, axis=0) > 0, np.linalg.norm(kept - kept.mean(axis=0), axis=0), np.inf)


def _rank(centred: Floats, kept: Floats) -> int:
    return int((np.linalg.svd(centred / _lengths(kept), compute_uv=False) > _COLLINEAR).sum())


def _site_effects(fit: _Regression, shrinks: bool | Literal["auto"]) -> tuple[Floats, Floats]:
    """Shifts and scales, as sites x edges. An edge that is constant within every site is only shifted."""
    spread = np.sqrt(fit.squares.sum(axis=0) / fit.sizes.sum())
    varies = spread > _CONSTANT * abs(fit.mean + fit.differences).max(axis=0)
    shifts, scales, spread = fit.differences.copy(), np.ones_like(fit.differences), spread[varies]
    means, variances = fit.differences[:, varies] / spread, fit.squares[:, varies] / spread**2 / (fit.sizes - 1)
    # One edge gives no prior.
    if shrinks and varies.sum() > 1:
        shrunk = _shrink(means, variances, fit.sizes)
        if shrinks == "auto" and 1 < len(means) <= _FEW_SITES and _left_apart(means, *shrunk, fit.sizes) > _MAX_LEFT:
            warnings.warn(
                "combat removed each site's own mean and variance in full, since with so few sites its empirical "
                "Bayes estimates would have left the sites apart.",
                stacklevel=1,
            )
        else:
            means, variances = shrunk
    shifts[:, varies], scales[:, varies] = means * spread, np.sqrt(np.where(variances > _CONSTANT**2, variances, 1))
    return shifts, scales


def _shrink(g: Floats, d: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Empirical Bayes means and variances (Johnson et al., 2007, equation 3.1), as sites x edges.

    g and d are each site's means and variances of the standardised edges, and n (sites x 1) is its size. The prior
    of δ² has a = 2 + m²/v and b = m + m³/v. The update is multiplied through by v, which may be 0.
    """
    g_mean, tau2 = g.mean(axis=1, keepdims=True), g.var(axis=1, ddof=1, keepdims=True)
    m, v = d.mean(axis=1, keepdims=True), d.var(axis=1, ddof=1, keepdims=True)
    tiny = np.finfo(np.float64).tiny
    gamma, delta2 = g, d
    for _ in range(_MAX_STEPS):
        gamma = g + (g_mean - g) * delta2 / (n * tau2 + delta2 + tiny)
        squares = (n - 1) * d + n * (g - gamma) ** 2
        delta2, previous = (m * v + m**3 + v * squares / 2) / (v * (n / 2 + 1) + m**2 + tiny), delta2
        if (abs(delta2 - previous) <= _TOLERANCE * delta2).all():
            break
    return gamma, delta2


def _left_apart(g: Floats, gamma: Floats, delta2: Floats, n: Floats) -> float:
    """How far a new subject of the worst site would still lie from the mean, along what is left in training.

    What is left of the training subjects' site means is part real difference and part noise. Only the real part
    recurs in test subjects, so the noise's expected share is taken off. Shapes are as in `_shrink`.
    """
    left, share = g - gamma, delta2 / (n * g.var(axis=1, ddof=1, keepdims=True) + delta2 + np.finfo(np.float64).tiny)
    squares, noise = np.square(left).sum(axis=1), (share * delta2 * (1 / n - 1 / n.sum())).sum(axis=1)
    return float(np.max((squares - noise) / np.sqrt(np.where(squares > 0, squares, np.inf))))


def _adjusted(edges: Edges, kept: Floats, state: State, site: int) -> Floats:
    """(edge - α - Xβ - shift) / scale + α + Xβ, for one site's subjects."""
    # Column by column, since a matrix product may round differently with other subjects beside it.
    expected = sum(
        (column[:, None] * slope for column, slope in zip(kept.T, state["slopes"], strict=True)), state["mean"]
    )
    adjusted: Floats = np.subtract(edges, expected, dtype=np.float64)
    adjusted -= state["shifts"][site]
    adjusted /= state["scales"][site]
    adjusted += expected
    return adjusted


@hookimpl
def harness_transforms() -> Factories:
    return {"combat": ComBat}
