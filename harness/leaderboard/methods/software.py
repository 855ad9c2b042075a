"""The date of a run, and the software that it used."""

from datetime import date

from ...interface.references import NUMPY, SCIPY
from ...results.record import Run
from .passage import Passage, all_of, passage

_HARNESS = "connectome-harness"
_ALWAYS_USED = _HARNESS, "python", "numpy", "scipy"
_NAMES = {name.lower(): name for name in ("Python", "NumPy", "SciPy", "Optuna", "Keras", "TensorFlow", "JAX")}
_CITED = {"numpy": NUMPY, "scipy": SCIPY}
_MONTHS = "January February March April May June July August September October November December"


def libraries(run: Run) -> dict[str, str]:
    """The versions of what was used. Early results list all that was installed, of which only a part is certain."""
    return {name: version for name, version in run.versions.items() if run.date or name in _ALWAYS_USED}


def on_software(run: Run) -> Passage:
    used = libraries(run)
    harness = f"{_HARNESS} {used.pop(_HARNESS, '')}".strip()
    others = all_of(
        f"{_NAMES.get(name, name)} {version}{f' ({_CITED[name]})' if name in _CITED else ''}"
        for name, version in used.items()
    )
    day = date.fromisoformat(run.date) if run.date else None
    when = f" on {day.day} {_MONTHS.split()[day.month - 1]} {day.year}" if day else ""
    sentences = [
        f"The analysis was run{when} with {harness}{f', using {others}' if others else ''}.",
        f"All random choices derived from the seed {run.seed}.",
    ]
    return passage("Software", sentences)
