import numpy as np
from pydantic import Field

import harness


class Ring(harness.Dataset):
    """Simulated regions on a ring. Each follows its neighbour, more closely in subjects with a higher `coupling`."""

    subjects: int = Field(300, ge=1)
    regions: int = Field(12, ge=3)

    def describe(self) -> harness.Description:
        return harness.Description("a simulation of regions on a ring, each coupled to its neighbour")

    def load(self, request: harness.Request) -> harness.Cohort:
        import pandas as pd

        harness.check_shape(self.subjects, self.regions)
        rng = np.random.default_rng(request.seed)
        coupling = rng.uniform(0.2, 0.5, self.subjects)
        edges = np.empty((self.subjects, self.regions * (self.regions - 1) // 2), np.float32)
        for row, strength in enumerate(coupling):
            noise = rng.standard_normal((self.regions, 100))
            edges[row] = np.corrcoef(noise + strength * np.roll(noise, 1, axis=0))[np.tril_indices(self.regions, -1)]
        ids = [f"sub-{number}" for number in range(self.subjects)]
        return harness.Cohort(ids, edges, pd.DataFrame({"coupling": coupling}, index=ids), simulated=True)


@harness.hookimpl
def harness_datasets() -> harness.Factories:
    return {"ring": Ring}
