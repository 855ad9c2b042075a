"""ComBat by other packages: fitted on the `train` rows, and applied to all.

neuroCombat follows Johnson et al. (2007), as we do, and pools each site's priors over the edges. combatlearn pools each
edge's priors over the sites, so its values differ wherever there is more than one edge.
"""

import contextlib
import io

import numpy as np
import pandas as pd

from harness import Edges, Floats, Indices


def by_combatlearn(edges: Edges, sites: Indices, kept: Floats, train: Indices) -> Floats:
    """Subjects x edges. `kept` is subjects x columns, with classes as indicators."""
    from combatlearn import ComBat

    table, covariates = pd.DataFrame(edges.astype(np.float64)), pd.DataFrame(kept) if kept.size else None
    model = ComBat(pd.Series(sites), continuous_covariates=covariates, method="fortin")
    return np.asarray(model.fit(table.iloc[train]).transform(table))


def by_neurocombat(edges: Edges, sites: Indices, kept: Floats, train: Indices) -> Floats:
    """The same. It adjusts the training subjects alone, so its adjustment is read off them and extended to the rest."""
    from neuroCombat import neuroCombat

    table = pd.DataFrame(kept[train]).rename(columns=str)
    with contextlib.redirect_stdout(io.StringIO()):
        fitted = neuroCombat(edges[train].T.astype(float), table.assign(site=sites[train]), "site", None, list(table))
    estimates = {name: np.asarray(value).T for name, value in fitted["estimates"].items()}
    expected = estimates["stand.mean"][0] + kept @ np.linalg.lstsq(kept[train], estimates["mod.mean"])[0]
    own = np.searchsorted(np.unique(sites[train]), sites)
    shifts = np.sqrt(estimates["var.pooled"]) * estimates["gamma.star"].T[own]
    adjusted: Floats = (edges - expected - shifts) / np.sqrt(estimates["delta.star"].T[own]) + expected
    adjusted[train] = fitted["data"].T
    return adjusted
