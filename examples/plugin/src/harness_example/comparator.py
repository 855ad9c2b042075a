import numpy as np

import harness

PAPER = harness.Reference(
    ["Wilcoxon, F."], 1945, "Individual comparisons by ranking methods", "Biometrics Bulletin", "1", "80-83"
)
DESCRIPTION = harness.Description("the signed-rank test on the subjects’ absolute errors", references=[PAPER])


def wilcoxon(contrast: harness.Contrast) -> harness.Evidence | None:
    """The signed-rank test on the subjects' absolute errors."""
    from scipy import stats

    if contrast.subjects is None:
        return None
    model, baseline = (np.abs(each.predicted - each.observed) for each in contrast.subjects)
    differences = (model - baseline)[model != baseline]
    if not len(differences):
        return harness.Evidence(0.0, 1.0)
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return harness.Evidence(float(signed_ranks.sum()), float(stats.wilcoxon(differences).pvalue))


@harness.hookimpl
def harness_comparators() -> harness.Factories:
    comparator = harness.Comparator(wilcoxon, designs=("holdout",), metrics=("mae",), description=DESCRIPTION)
    return {"wilcoxon": lambda: comparator}
