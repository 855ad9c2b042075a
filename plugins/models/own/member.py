"""One copy of a user's network with its optimiser: what each library supplies, and the checks that both share."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from harness import Edges, InputError

from ..networks.weights import Weights
from .arguments import Arguments
from .options import OwnNetwork
from .source import explained, load


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that is needed to make the user's network."""

    options: OwnNetwork
    regions: int
    edges: int
    widths: tuple[int, ...]
    """The number of outputs for each target."""
    example: Arguments
    """A few subjects, for the layers that take their sizes from their first input."""
    device: str

    def make(self) -> Any:
        options, factory = self.options, load(self.options.module)
        call = (
            f"{options.name}(regions={self.regions}, outputs={sum(self.widths)}{', **params' * bool(options.params)})"
        )
        with explained(f"{call} failed", "Correct the network, or its `params`."):
            # A default of its own shows that the network means something else by this name.
            edges = inspect.signature(factory).parameters.get("edges")
            wanted = {"edges": self.edges} if edges and edges.default is edges.empty else {}
            params = options.model_copy(deep=True).params
            return factory(regions=self.regions, outputs=sum(self.widths), **wanted | params)

    def try_out(self, call: Callable[[Arguments], object]) -> None:
        """Call a new network for the first time."""
        shapes = " and ".join(" x ".join(map(str, array.shape)) for array in self.example)
        axes = {
            "matrices": "one argument, of subjects x regions x regions",
            "edges": "one argument, of subjects x edges",
            "timeseries": "two arguments: subjects x volumes x regions, and the subjects' lengths",
        }[self.options.input]
        advice = f'With input = "{self.options.input}" it receives {axes}. Correct the network, or `input`.'
        with explained(f"{self.options.name} failed on a batch of {shapes}", advice):
            call(tuple(array.copy() for array in self.example))

    def check_outputs(self, outputs: Any, subjects: int | None) -> None:
        """Broadcasting would let a wrong shape train to nonsense. A size that a compiler does not know yet is None."""
        shape, width = getattr(outputs, "shape", None), sum(self.widths)
        sizes = zip(() if shape is None else shape, (subjects, width), strict=False)
        if shape is None or len(shape) != 2 or any(None not in pair and pair[0] != pair[1] for pair in sizes):
            found = f"a {type(outputs).__name__}" if shape is None else f"the shape {tuple(shape)}"
            raise InputError(
                f"{self.options.name} returned {found}, and must return one tensor of subjects x outputs, here "
                f"({subjects}, {width}). End it with a linear layer of `outputs` units, and squeeze no axis."
            )


class Update(NamedTuple):
    arguments: Arguments
    observed: Edges
    """Subjects x outputs, NaN where missing."""
    rate: float


class Member(Protocol):
    def learn(self, updates: Iterable[Update], seed: int) -> float:
        """Make the updates of one epoch, and return the sum over their subjects of the loss."""

    def outputs(self, arguments: Arguments) -> Edges:
        """Subjects x outputs, without dropout."""

    def statistics(self, arguments: Arguments) -> list[Edges]:
        """The running statistics that a training batch would leave, as in batch norm. The network stays as it is."""

    def read(self, with_optimizer: bool) -> Weights:
        """A copy of the weights."""

    def load(self, weights: Weights) -> None:
        """Set what `read` gave. The optimiser stays as it is if `weights` lacks its variables."""


class MemberFactory(Protocol):
    def __call__(self, blueprint: Blueprint, position: int, seed: int, weights: Weights | None) -> Member:
        """Make the member at this `position` of an ensemble. It starts from `weights`, or else from its `seed`."""


def check_weights(blueprint: Blueprint, shapes: dict[str, tuple[int, ...]], weights: Weights) -> None:
    saved = {name: array.shape for name, array in weights.items() if name.startswith("network.")}
    if saved != shapes:
        raise InputError(
            f"the saved weights do not fit {blueprint.options.name}, so its code has changed. Restore that version, "
            "or save the model again."
        )
