"""The script that a user would write for the paper's three networks on ten folds, in plain Keras.

As we do, it chooses the epoch on the next fold, from a running average of the weights, and then trains on all nine.
"""

import keras
import numpy as np

from tests.oracles import networks as plain


def study(options, edges, target, folds, tested):
    """The network's r, averaged over the first `tested` folds."""
    regions, count, scores = int(np.sqrt(2 * edges.shape[1])) + 1, folds.max() + 1, []
    laplacian = options.laplacian(edges) if options.name == "gcnn" else None
    for fold in range(tested):
        test, validation = folds == fold, folds == (fold + 1) % count
        centred = edges - edges[~test].mean(axis=0)
        x = plain.inputs(options, centred * (2 / np.sqrt(np.square(centred[~test]).sum(axis=1).mean())), regions)
        curve = _train(options, regions, laplacian, x, target, ~test & ~validation, options.epochs, validation)[1]
        model = _train(options, regions, laplacian, x, target, ~test, _best(curve, options) + 1, None)[0]
        scores.append(np.corrcoef(_predict(model, x, test, laplacian), target[test])[0, 1])
    return np.mean(scores)


def _train(options, regions, laplacian, x, target, train, epochs, validation):
    keras.backend.clear_session()
    y = ((target - target[train].mean()) / target[train].std()).astype(np.float32)
    model = plain.compiled(plain.build(options, regions, 1, laplacian), options, 1)
    average, curve = model.get_weights(), []

    def end_of_epoch(epoch, logs):
        now = model.get_weights()
        average[:] = [old + (new - old) * 4 / (epoch + 4) for old, new in zip(average, now, strict=True)]
        if validation is not None:
            model.set_weights(average)
            curve.append(np.corrcoef(_predict(model, x, validation, laplacian), y[validation])[0, 1])
            model.set_weights(now)
            model.stop_training = epoch - _best(curve, options) >= options.patience

    if laplacian is None:
        data = {"x": x[train], "y": y[train], "batch_size": options.batch_size}
    else:
        data = {"x": x, "y": y, "sample_weight": train / train.mean(), "batch_size": len(x), "shuffle": False}
    model.fit(**data, epochs=epochs, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=end_of_epoch)], verbose=0)
    model.set_weights(average)
    return model, curve


def _predict(model, x, subjects, laplacian):
    outputs = model.predict_on_batch(x[subjects]) if laplacian is None else model.predict_on_batch(x)[subjects]
    return outputs[:, 0]


def _best(curve, options):
    half = options.smoothing // 2
    return int(np.argmax([np.mean(curve[max(epoch - half, 0) : epoch + half + 1]) for epoch in range(len(curve))]))
