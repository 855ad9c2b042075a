"""The edges and time series as a network receives them."""

from dataclasses import dataclass

import numpy as np

from harness import Connectomes, Edges

# Short vectors keep the output of the random starting weights small beside what is learned.
_LENGTH = 2.0


@dataclass(frozen=True, eq=False)
class Scaling:
    centre: Edges
    """One value per edge."""
    factor: Edges
    """One value for all, so that the edges keep their relative sizes, as they do in KRR."""

    @classmethod
    def estimate(cls, connectomes: Connectomes, inputs: str, unit_edges: bool = False) -> "Scaling":
        """Scaling gives the centred edge vectors a fixed mean square length, whatever their units and number.

        With `unit_edges`, it gives the centred edges a mean square of 1.
        """
        centre, factor = np.zeros(connectomes.edge_count), 1.0
        if inputs != "raw":
            for part in connectomes.chunks():
                centre += connectomes[part].edges.sum(axis=0, dtype=np.float64) / len(connectomes)
        if inputs == "scaled":
            squares = sum(np.square(connectomes[part].edges - centre).sum() for part in connectomes.chunks())
            length = np.sqrt(connectomes.edge_count) if unit_edges else _LENGTH
            factor = length / np.sqrt(squares / len(connectomes)) if squares > 1e-24 * (centre @ centre) else 1.0
        return cls(centre.astype(np.float32), np.array(factor, np.float32))

    def apply(self, edges: Edges) -> Edges:
        """Centre and scale subjects x edges in place, and return them."""
        edges -= self.centre
        edges *= self.factor
        return edges


def over_time(series: Edges, inputs: str) -> Edges:
    """Centre or standardise each region of volumes x regions. A region that has a gap becomes 0."""
    series = np.where(np.isfinite(series).all(axis=0), series, np.float32(0))
    if inputs == "raw":
        return series
    centred = series - series.mean(axis=0, dtype=np.float64)
    deviations = centred.std(axis=0) if inputs == "scaled" else np.ones(1)
    return np.asarray(centred / np.where(deviations > 0, deviations, 1), np.float32)
