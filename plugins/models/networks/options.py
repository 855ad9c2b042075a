"""The options of the one trainer, which the built-in networks and users' own share."""

from typing import Annotated, Literal

from pydantic import Field

from harness import Model

from ..classes import Criterion

LearningRate = Annotated[float, Field(gt=0, le=1e30, description="The rate at the first update.")]
Patience = Annotated[int, Field(ge=0, description="Stop after this many epochs without a better score. 0 never does.")]
Epochs = Annotated[int, Field(ge=1, le=1_000_000, description="The most passes over the training subjects.")]
Smoothing = Annotated[int, Field(ge=1, le=25, description="The score is averaged over this many neighbouring epochs.")]
BatchSize = Annotated[int, Field(ge=1, description="Subjects in each update.")]


class TrainedModel(Model):
    """A model that `Trainer` trains in epochs."""

    inputs: Literal["scaled", "centred", "raw"] = Field(
        "scaled",
        description='`"centred"` subtracts each edge\'s training mean. `"scaled"` then applies one factor to all '
        'edges, so that their units and number do not matter. `"raw"` does neither.',
    )
    optimizer: Literal["adam", "sgd"] = Field("adam", description="Adam, or stochastic gradient descent.")
    learning_rate: LearningRate = 5e-4
    final_learning_rate: float | None = Field(
        None, ge=0, le=1e30, description="The rate falls along a cosine, and reaches this at the end of `epochs`."
    )
    momentum: float = Field(0.9, ge=0, lt=1, description="The momentum of SGD, or Adam's first beta.")
    decay: float = Field(0, ge=0, description="The rate is divided by 1 + decay x updates.")
    step: int = Field(
        0,
        ge=0,
        description="The rate falls tenfold after this many epochs, and again after twice as many. With 0, it never "
        "does.",
    )
    weight_decay: float = Field(
        0,
        ge=0,
        le=1e30,
        description="This times each weight is added to its gradient, as in PyTorch. It includes biases and batch "
        "norm.",
    )
    epochs: Epochs = 200
    patience: Patience = 20
    ensemble: int = Field(1, ge=1, le=1000, description="How many networks to train and average.")
    average_weights: bool = Field(
        True, description="Whether an epoch's weights are a running average over the epochs, or that epoch's own."
    )
    validation_score: Literal["r-or-loss", "r-or-accuracy", "loss"] = Field(
        "r-or-loss",
        description='What chooses the epoch, for continuous targets and for classes. `"loss"` serves for both. It is'
        " averaged over members and targets.",
    )
    smoothing: Smoothing = 1
    inner_splits: Literal["first", "all"] = Field(
        "first",
        description='The inner splits that choose the epoch. `"all"` trains on each, and averages their scores.',
    )
    refit: bool = Field(
        True,
        description="Whether to train again, on all training subjects, to the chosen epoch. `false` keeps the first "
        "inner split's network, which has seen fewer subjects.",
    )
    threshold: Criterion | Literal["none"] = Field(
        "balanced-accuracy",
        description='What the threshold between two classes is tuned for. `"none"` takes the likelier class.',
    )
