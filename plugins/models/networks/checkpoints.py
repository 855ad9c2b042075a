"""A fit's progress on disk, as numeric arrays."""

import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness import write_atomically

from .history import History
from .weights import Weights

SECONDS_BETWEEN = 60.0


@dataclass
class Progress:
    histories: list[History] = field(default_factory=list)
    """One for each run that has started."""
    together: int = 0
    """How many of the last of them were in training."""
    state: Weights = field(default_factory=dict)
    """The weights of those, with the optimiser's variables."""

    def take(self, run: int) -> tuple[list[History], Weights | None]:
        """The histories to go on with from this run, and their state if they were in training. That is given once."""
        finished = len(self.histories) - self.together
        if run < finished:
            return self.histories[run : run + 1], None
        found, state = self.histories[run:], self.state or None
        self.histories, self.together, self.state = [], 0, {}
        return found, state


class Checkpoint:
    def __init__(self, path: Path | None) -> None:
        self._path, self._due = path, time.monotonic() + SECONDS_BETWEEN

    @property
    def due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._due

    def write(self, progress: Progress) -> None:
        assert self._path
        start = time.monotonic()
        arrays: dict[str, Any] = {"runs": len(progress.histories), "together": progress.together}
        arrays |= {f"state:{name}": array for name, array in progress.state.items()}
        for run, history in enumerate(progress.histories):
            arrays |= {
                f"loss:{run}": history.loss,
                f"score:{run}": history.score,
                f"probabilities:{run}": history.probabilities,
            }
            for epoch, weights in history.kept.items():
                arrays |= {f"kept:{run}:{epoch}:{name}": array for name, array in weights.items()}
        with write_atomically(self._path) as stream:
            np.savez(stream, **arrays)
        # A large network on a slow disk still spends most of its time training.
        self._due = time.monotonic() + SECONDS_BETWEEN * max(1, (time.monotonic() - start) / 3)

    def read(self) -> Progress:
        """It is empty where the file is absent or damaged."""
        if self._path is None:
            return Progress()
        for abandoned in self._path.parent.glob(f"{self._path.name}.*.partial"):
            abandoned.unlink(missing_ok=True)
        try:
            with self._path.open("rb") as file, np.load(file) as stored:
                arrays = {name: stored[name] for name in stored.files}
            histories = [
                History(
                    arrays[f"loss:{run}"].tolist(),
                    arrays[f"score:{run}"].tolist(),
                    list(arrays[f"probabilities:{run}"]),
                )
                for run in range(arrays["runs"])
            ]
            progress = Progress(histories, int(arrays["together"]))
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return Progress()
        for key, array in arrays.items():
            # A user's network may have colons in the names of its weights.
            match key.split(":", 3 if key.startswith("kept:") else 1):
                case ["state", name]:
                    progress.state[name] = array
                case ["kept", run, epoch, name]:
                    histories[int(run)].kept.setdefault(int(epoch), {})[name] = array
        return progress
