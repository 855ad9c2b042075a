import numpy as np

import harness

DESCRIPTION = harness.Description("Spearman’s rank correlation", abbreviation="rho")


def spearman(scored: harness.Scored) -> float:
    """The correlation of ranks, and 0 for a constant prediction."""
    from scipy.stats import spearmanr

    return float(spearmanr(scored.observed, scored.predicted).statistic) if np.ptp(scored.predicted) else 0.0


@harness.hookimpl
def harness_metrics() -> harness.Factories:
    metric = harness.Metric(spearman, unitless=True, needs_spread=True, bounds=(-1, 1), description=DESCRIPTION)
    return {"spearman": lambda: metric}
