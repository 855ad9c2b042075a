"""The three networks in plain Keras: stock layers, to be trained with `model.fit`.

`options` is one of our models, read for its settings alone. Layers with weights have the names of ours.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

Part = tuple[Any, Any]
"""Some subjects' edges and target."""


def build(options: Any, regions: int, outputs: int, laplacian: Any = None) -> Any:
    if options.name == "gcnn":
        return gcnn(options, regions, outputs, laplacian)
    return {"fnn": fnn, "brainnetcnn": brainnetcnn}[options.name](options, regions, outputs)


def fnn(options: Any, regions: int, outputs: int) -> Any:
    x = edges = keras.Input((regions * (regions - 1) // 2,))
    for number, units in enumerate(options.layers[: options.depth], 1):
        x = layers.Dropout(options.dropout)(x)
        x = layers.Dense(units, kernel_regularizer=_l2(options, number), name=f"dense{number}")(x)
        x = _batch_norm(options, f"norm{number}", _activation(options, x))
    return keras.Model(edges, layers.Dense(outputs, name="output")(layers.Dropout(options.dropout)(x)))


def brainnetcnn(options: Any, regions: int, outputs: int) -> Any:
    def cross(name: str, x: Any, filters: int) -> tuple[Any, Any]:
        # A tall kernel makes oneDNN ask for hundreds of gigabytes, so the columns are transposed into rows.
        rows = layers.Conv2D(filters, (1, regions), name=f"{name}.rows")(x)
        transposed = layers.Permute((2, 1, 3))(x)
        return rows, layers.Conv2D(filters, (1, regions), use_bias=False, name=f"{name}.columns")(transposed)

    def after(kind: str, x: Any) -> Any:
        x = _activation(options, x) if kind in options.activation_after else x
        return layers.Dropout(options.dropout)(x) if kind in options.dropout_after else x

    x = matrix = keras.Input((regions, regions, 1))
    for number, filters in enumerate(options.e2e, 1):
        rows, columns = cross(f"e2e{number}", x, filters)
        x = after("e2e", rows + layers.Permute((2, 1, 3))(columns))
    x = after("e2n", layers.Add()(cross("e2n", x, options.e2n)))
    x = after("n2g", layers.Dense(options.n2g, name="n2g")(layers.Flatten()(x)))
    return keras.Model(matrix, layers.Dense(outputs, name="output")(_batch_norm(options, "norm", x)))


def gcnn(options: Any, regions: int, outputs: int, laplacian: Any) -> Any:
    graph = ops.convert_to_tensor(laplacian)

    def basis(x: Any) -> Any:
        terms = [x, ops.matmul(graph, x)] if options.degree else [x]
        while len(terms) <= options.degree:
            terms.append(2 * ops.matmul(graph, terms[-1]) - terms[-2])
        return ops.concatenate(terms, axis=1)

    def convolution(name: str, x: Any, filters: int, regularizer: Any = None) -> Any:
        x = layers.Dropout(options.dropout)(x)
        x = layers.Lambda(basis, output_shape=((options.degree + 1) * x.shape[1],))(x)
        return layers.Dense(filters, use_bias=False, kernel_regularizer=regularizer, name=name)(x)

    x = edges = keras.Input((regions * (regions - 1) // 2,), batch_size=len(laplacian))
    for number, filters in enumerate(options.layers, 1):
        x = _activation(options, convolution(f"convolution{number}", x, filters, _l2(options, number)))
        x = _batch_norm(options, f"norm{number}", x)
    return keras.Model(edges, convolution("output", x, outputs))


def compiled(model: Any, options: Any, steps_per_epoch: int, metrics: Any = None) -> Any:
    """`weight_decay` is added to the gradient, as in PyTorch, which in Keras is a penalty on every weight."""
    if options.weight_decay:
        for weight in model.trainable_weights:
            penalty = weight.regularizer.l2 if weight.regularizer else 0
            weight.regularizer = keras.regularizers.L2(penalty + options.weight_decay / 2)
    rate, schedules = options.learning_rate, keras.optimizers.schedules
    if options.decay:
        rate = schedules.InverseTimeDecay(rate, 1, options.decay)
    elif options.step:
        falls = [times * options.step * steps_per_epoch - 1 for times in (1, 2)]
        rate = schedules.PiecewiseConstantDecay(falls, [rate, rate / 10, rate / 100])
    optimizer = keras.optimizers.Adam if options.optimizer == "adam" else keras.optimizers.SGD
    model.compile(optimizer(rate, options.momentum), "mse", metrics=metrics)
    return model


def search_fnn(options: Any, train: Part, validation: Part, test: Part, trials: int, seed: int) -> tuple[float, float]:
    """The validation and test r of the best trial that Optuna finds in the paper's ranges."""
    import optuna

    centre, mean, deviation = train[0].mean(axis=0), train[1].mean(), train[1].std()
    factor = 2 / np.sqrt(np.square(train[0] - centre).sum(axis=1).mean())
    train, validation, test = (((x - centre) * factor, (y - mean) / deviation) for x, y in (train, validation, test))
    regions = int(np.sqrt(2 * len(centre))) + 1

    def objective(trial: optuna.Trial) -> float:
        keras.backend.clear_session()
        keras.utils.set_random_seed(1000 * seed + trial.number)
        tried = {
            "layers": [trial.suggest_int(f"layers.{n}", 2, 512) for n in range(trial.suggest_int("depth", 1, 3))],
            "dropout": trial.suggest_float("dropout", 0, 0.8),
            "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
            "weight_decay": trial.suggest_float("weight_decay", 1e-7, 1e-3, log=True),
            "step": trial.suggest_int("step", 10, 200),
        }
        settings = options.model_copy(update=tried)
        model = compiled(fnn(settings, regions, 1), settings, -(-len(train[0]) // options.batch_size), ["mse"])

        def prune(epoch: int, logs: dict[str, float]) -> None:
            trial.report(-logs["val_mse"], epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        stop = keras.callbacks.EarlyStopping(
            "val_mse", mode="min", patience=options.patience, restore_best_weights=True
        )
        callbacks = [stop, keras.callbacks.LambdaCallback(on_epoch_end=prune)]
        model.fit(*train, options.batch_size, options.epochs, 0, callbacks, validation_data=validation)
        validated, tested = (np.corrcoef(np.asarray(model(x))[:, 0], y)[0, 1] for x, y in (validation, test))
        trial.set_user_attr("test", float(tested))
        return float(np.nan_to_num(validated))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler, pruner = optuna.samplers.TPESampler(seed=seed), optuna.pruners.MedianPruner(n_warmup_steps=10)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, trials)
    return study.best_value, study.best_trial.user_attrs["test"]


def variables(model: Any) -> dict[str, Any]:
    """The model's weights, under our names for them."""
    found = {}
    for layer in model.layers:
        name, _, arm = layer.name.partition(".")
        for weight in layer.weights:
            kind = arm if arm and weight.name == "kernel" else weight.name.removeprefix("moving_")
            found[f"{name}.{kind}"] = weight
    return found


def arranged(options: Any, ours: Any, shape: tuple[int, ...]) -> Any:
    """One member's array in Keras's layout. We keep GCNN's terms side by side, and Keras stacks them."""
    if options.name == "gcnn" and ours.ndim == 2:
        ours = np.concatenate(np.split(ours, options.degree + 1, axis=1))
    return ours.reshape(shape)


def with_weights(model: Any, options: Any, weights: dict[str, Any], member: int = 0) -> Any:
    for name, variable in variables(model).items():
        variable.assign(arranged(options, weights[name][member], variable.shape))
    return model


def inputs(options: Any, edges: Any, regions: int) -> Any:
    """BrainNetCNN takes images: subjects x regions x regions x 1."""
    if options.name != "brainnetcnn":
        return edges
    matrices = np.zeros((len(edges), regions, regions), np.float32)
    rows, columns = np.tril_indices(regions, -1)
    matrices[:, rows, columns] = matrices[:, columns, rows] = edges
    return matrices[..., None]


def _activation(options: Any, x: Any) -> Any:
    if options.activation == "linear":
        return x
    return layers.ReLU()(x) if options.activation == "relu" else layers.LeakyReLU(options.slope)(x)


def _batch_norm(options: Any, name: str, x: Any) -> Any:
    if not options.batch_norm:
        return x
    return layers.BatchNormalization(momentum=options.norm_momentum, epsilon=options.norm_epsilon, name=name)(x)


def _l2(options: Any, number: int) -> Any:
    return keras.regularizers.L2(options.l2) if options.l2 and number == options.l2_layer else None
