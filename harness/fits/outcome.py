"""What a fit gives, and its form on disk: arrays and JSON, never a pickle."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.models import Choice, Curve, Predictions, Predictor, State, Target
from ..interface.writing import write_atomically


class ContractError(Exception):
    """A model broke the interface. The message is ours, and holds no subject's data."""


@dataclass(frozen=True)
class Failure:
    reason: str
    log: str = ""
    ours: bool = False
    """Whether the harness wrote the reason, so that it can be published as it is."""
    attempted: bool = True


NOT_RUN = Failure("not run", ours=True, attempted=False)


@dataclass(frozen=True, eq=False)
class Outcome:
    predicted: Floats
    """Test subjects x outputs: each target's prediction, and then each class target's scores."""
    fitted: Floats
    """The same for the final training subjects, where patterns are wanted."""
    state: State = field(default_factory=dict)
    seconds: float = 0.0
    device: str = "cpu"
    chosen: tuple[Choice, ...] = ()
    curves: tuple[Curve, ...] = ()
    trace: tuple[float, ...] = ()
    """The validation scores that it reported while training."""
    stopped: bool = False
    warnings: tuple[str, ...] = ()
    local_code: Mapping[str, str] = field(default_factory=dict)
    """The digest of each local module or package that its worker had loaded, by path. An edit to one outdates it."""


def score_columns(targets: Sequence[Target]) -> list[slice]:
    """Where each target's scores are among the outputs."""
    ends = len(targets) + np.cumsum([0, *(len(target.classes) for target in targets)])
    return [slice(start, stop) for start, stop in zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True)]


def predict_outputs(predictor: Predictor, subjects: Connectomes, targets: tuple[Target, ...]) -> Floats:
    if not len(subjects):
        return np.empty((0, sum(1 + len(target.classes) for target in targets)))
    return as_outputs(predictor.predict(subjects), targets, len(subjects))


def as_outputs(predictions: object, targets: Sequence[Target], subjects: int) -> Floats:
    """Subjects x outputs, once they are known to be whole."""
    if not isinstance(predictions, Predictions):
        raise ContractError(f"predict returned a {type(predictions).__name__}. It must return harness.Predictions")
    parts = [_checked(predictions.values, (subjects, len(targets)), "predictions")]
    for position, target in enumerate(targets):
        if target.classes:
            indicators = parts[0][:, position, None] == np.arange(len(target.classes))
            if not indicators.any(axis=1).all():
                raise ContractError("a predicted class is none of the target's. Return its position among the classes")
            parts.append(_checked(predictions.scores.get(target.name, indicators), indicators.shape, "class scores"))
    return np.hstack(parts)


def _checked(values: object, shape: tuple[int, ...], what: str) -> Floats:
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        raise ContractError(f"its {what} have the wrong shape: {array.shape}, where {shape} was expected")
    if not np.isfinite(array).all():
        raise ContractError(f"its {what} are not all finite: some are NaN or infinite")
    return array


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with write_atomically(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def write_outcome(path: Path, outcome: Outcome) -> None:
    facts = {
        name: getattr(outcome, name) for name in ("seconds", "device", "trace", "stopped", "warnings", "local_code")
    }
    facts |= {"key": path.stem, "chosen": list(map(vars, outcome.chosen)), "curves": list(map(asdict, outcome.curves))}
    arrays = {"predicted": outcome.predicted, "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    if len(outcome.fitted):
        arrays["fitted"] = outcome.fitted
    write_arrays(path, arrays | {f"state/{name}": array for name, array in outcome.state.items()})


def read_outcome(path: Path) -> Outcome | None:
    """None where the entry is absent or damaged. The archive's checksums show damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {name[:-4]: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()}
        facts = json.loads(arrays.pop("facts").tobytes())
        if facts["key"] != path.stem:
            return None
        predicted = arrays.pop("predicted")
        return Outcome(
            predicted,
            arrays.pop("fitted", predicted[:0]),
            within(arrays, "state/"),
            facts["seconds"],
            facts["device"],
            tuple(Choice(**choice) for choice in facts["chosen"]),
            tuple(Curve(**curve) for curve in facts["curves"]),
            tuple(facts["trace"]),
            facts["stopped"],
            tuple(facts["warnings"]),
            facts["local_code"],
        )
    except Exception:  # Damage can surface as nearly any error.
        return None


def within(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}


def prefixed(prefix: str, state: State) -> dict[str, Any]:
    return {prefix + name: np.asarray(array) for name, array in state.items()}


def outputs_by_target(
    outputs: Floats, targets: Sequence[Target], permutations: int = 1
) -> Iterator[tuple[Floats, Floats]]:
    """For each target: its predictions, as subjects x permutations, and its scores, with a further axis for classes."""
    subjects, count = len(outputs), len(targets)
    predicted = outputs[:, : permutations * count].reshape(subjects, permutations, count)
    classes = sum(len(target.classes) for target in targets)
    scores = outputs[:, permutations * count :].reshape(subjects, permutations, classes)
    for position, columns in enumerate(score_columns(targets)):
        yield predicted[:, :, position], scores[:, :, columns.start - count : columns.stop - count]


def as_member_columns(outputs: Floats, targets: Sequence[Target], permutations: int = 1) -> dict[str, Floats]:
    """By target, what a stack receives: subjects x permutations x its prediction, or else its classes' scores."""
    found = zip(targets, outputs_by_target(outputs, targets, permutations), strict=True)
    return {target.name: scores if target.classes else predicted[..., None] for target, (predicted, scores) in found}
