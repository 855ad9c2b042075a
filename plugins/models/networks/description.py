"""The trainer's options in the words of a methods section. Each has its own sentence, since a search may change it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from harness import Usage

from ...wording import plain
from .environment import backend_name
from .options import TrainedModel

if TYPE_CHECKING:
    from .network import Network


def keras_libraries() -> tuple[str, ...]:
    return "keras", backend_name()


def on_layers(network: "Network", *, hidden: bool = True) -> Iterator[str]:
    """The shared options of activation, dropout, batch norm and L2. Activation and batch norm need a `hidden` layer."""
    leaky = f"a leaky ReLU with a slope of {plain(network.slope)}"
    activation = {"relu": "a ReLU", "leaky-relu": leaky, "linear": "linear"}[network.activation]
    yield f"The activation was {activation}." * hidden
    yield f"The dropout rate was {plain(network.dropout)}."
    yield "It used batch normalisation." * (network.batch_norm and hidden)
    yield f"Layer {network.l2_layer} had an L2 penalty of {plain(network.l2)}." * bool(network.l2)


def on_start(layers: str, scale: float) -> str:
    return f"{layers} started at {plain(scale)} times Glorot’s scale." * (scale != 1)


def on_training(model: TrainedModel, usage: Usage) -> Iterator[str]:
    if not model.traits.timeseries:
        scaled = ", and scaled by one common factor" * (model.inputs == "scaled")
        yield f"Its inputs were centred on their training means{scaled}." * (model.inputs != "raw")
    losses = {"continuous": "the squared error of standardised targets", "class": "the cross-entropy of classes"}
    loss = " and ".join(dict.fromkeys(losses[target.kind] for target in usage.targets))
    yield f"One network learned {'all targets' if len(usage.targets) > 1 else 'the target'}, by minimising {loss}."
    yield from _optimiser(model)
    yield from _epochs(model, usage)
    yield f"The predictions of {model.ensemble:,} such networks were averaged." * (model.ensemble > 1)
    if any(len(target.classes) == 2 for target in usage.targets) and model.threshold != "none":
        yield f"The threshold between two classes gave the best {model.threshold.replace('-', ' ')} in validation."


def _optimiser(model: TrainedModel) -> Iterator[str]:
    yield f"The optimiser was {'Adam' if model.optimizer == 'adam' else 'stochastic gradient descent'}."
    yield f"Its momentum was {plain(model.momentum)}." * (model.optimizer == "sgd" or model.momentum != 0.9)
    yield f"The learning rate was {plain(model.learning_rate)}."
    if model.final_learning_rate is not None:
        yield f"It fell along a cosine to {plain(model.final_learning_rate)}."
    yield f"The rate was divided by 1 + {plain(model.decay)} × the number of updates." * bool(model.decay)
    yield f"The rate fell tenfold after {model.step:,} epochs, and again after {2 * model.step:,}." * bool(model.step)
    yield f"The weight decay was {plain(model.weight_decay)}." * bool(model.weight_decay)
    if size := getattr(model, "batch_size", None):
        yield f"A batch had {size:,} subjects."


def _epochs(model: TrainedModel, usage: Usage) -> Iterator[str]:
    yield f"Training ran for at most {model.epochs:,} epochs."
    yield f"It stopped after {model.patience:,} epochs without a better validation score." * bool(model.patience)
    yield "Each epoch’s weights were a running average over the epochs so far." * model.average_weights
    names = {"continuous": "loss" if model.validation_score == "loss" else "correlation"}
    names["class"] = "accuracy" if model.validation_score == "r-or-accuracy" else "loss"
    score = " and ".join(dict.fromkeys(names[target.kind] for target in usage.targets))
    splits = "all inner splits" if model.inner_splits == "all" and model.refit else "one inner split"
    smoothed = f", smoothed over {model.smoothing} epochs" * (model.smoothing > 1)
    yield f"The epoch was chosen by the validation {score} on {splits}{smoothed}."
    if model.refit:
        yield "Where the design had no validation set, a new network was then trained on all training subjects."
    else:
        yield "The network of the first inner split was kept, and not trained again."
