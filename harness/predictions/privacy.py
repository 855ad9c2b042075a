"""Keeps identifiers, single values and local paths out of what is published."""

import datetime
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

from ..experiments.plan import BenchmarkPlan
from ..fits.outcome import Failure
from ..interface.identifiers import subject_key
from ..registry.objects import describe_object

_HIDDEN = "…"
_MAX_CHARACTERS = 300
# From its start to the closing quote where it is quoted. Else it may hold spaces, as long as more of it follows.
_PATH = re.compile(r"""(["'])[^"']*[/\\][^"']*\1|\S*[/\\](?:[^/\\\n:;,]*[/\\])*\S*""")


class Redactor:
    """For text that plugins wrote, which may hold anything."""

    def __init__(self, benchmarks: Iterable[BenchmarkPlan]) -> None:
        self._samples = [benchmark.sample for benchmark in benchmarks]

    @cached_property
    def _private(self) -> set[str]:
        names = {name for sample in self._samples for name in (*sample.subjects, *sample.group_names)}
        return {subject_key(word) for name in names for word in _words(name)}

    def text(self, message: str) -> str:
        """The first line, without its paths, identifiers, and any word that has a digit."""
        line = _PATH.sub(_HIDDEN, (message.strip().splitlines() or [""])[0][: 4 * _MAX_CHARACTERS])

        def keep(word: re.Match[str]) -> str:
            private = re.search(r"\d", word[0]) or subject_key(word[0]) in self._private
            return _HIDDEN if private else word[0]

        return re.sub(r"…(?:[\s,.]*…)+", _HIDDEN, re.sub(_WORD, keep, line))[:_MAX_CHARACTERS]

    def reason(self, failure: Failure) -> str:
        return failure.reason if failure.ours else self.text(failure.reason)


_WORD = r"[\w+-]+(?:\.[\w+-]+)*"


def _words(text: str) -> list[str]:
    return re.findall(_WORD, text)


def published_spec(written: Mapping[str, Any], benchmarks: Sequence[BenchmarkPlan]) -> dict[str, Any]:
    spec: dict[str, Any] = json.loads(json.dumps(written, default=_described), parse_constant=str)
    for key in spec.keys() & {"plugins", "datasets", "models"}:
        spec[key] = without_folders(spec[key])
    for plan in benchmarks:
        table = spec["benchmarks"][plan.name]
        split = table.get("split", {})
        for holder, key in (table, "exclude"), *((split, key) for key in ("file", *plan.table.split.options)):
            if key in holder:
                holder[key] = without_folders(holder[key])
        for column in plan.sample.identifying:
            table["where"][column] = _HIDDEN
        for dataset, key in product(plan.sample.datasets, ("missing", "valid", "recode")):
            if isinstance(by_column := spec["datasets"][dataset].get(key), dict):
                renamed = spec["datasets"][dataset].get("rename")
                own = [renamed.get(name) for name in plan.sample.grouped_by] if isinstance(renamed, dict) else []
                by_column |= dict.fromkeys(by_column.keys() & [*plan.sample.grouped_by, *own], _HIDDEN)
    return spec


def _described(value: object) -> str:
    """An object from a Python session is not written out, since it may hold subjects' data."""
    is_plain = isinstance(value, datetime.date | datetime.time | os.PathLike)
    return str(value) if is_plain else describe_object(value)


def without_folders(value: Any) -> Any:
    """A path keeps its last part alone. One that starts with `${NAME}` is not local, and stays."""
    if isinstance(value, dict):
        return {key: without_folders(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_folders, value))
    if isinstance(value, str) and re.search(r"[/\\]", value) and not value.startswith("${") and value.lower() != "n/a":
        return f"{_HIDDEN}/" + re.split(r"[/\\]", value.rstrip("/\\"))[-1]
    return value
