"""Which of a dataset's options a view inherits."""

from collections.abc import Mapping
from typing import Any

SOURCE_OPTIONS = ("connectomes", "timeseries", "features")
FILE_OPTIONS = ("regions", "edge_order", "scale", "variable", "subjects", "time_axis", "subject_axis", "atlas_labels")
"""These describe the files that one of the `SOURCE_OPTIONS` names."""
SERIES_OPTIONS = ("measure", "volumes")


def view_options(options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
    """A view that names its own source inherits neither the dataset's source nor the options that describe it."""
    left_out: set[str] = set()
    if not replaced.keys().isdisjoint(SOURCE_OPTIONS):
        left_out = {*SOURCE_OPTIONS, *FILE_OPTIONS, *(() if "timeseries" in replaced else SERIES_OPTIONS)}
    return {**{key: value for key, value in options.items() if key not in left_out}, **replaced}
