"""Finds the models that differ only in their view or in the keys of `each`, and what sets them apart."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..methods.written import written_table
from ..section import Section

Factors = dict[str, dict[str, str]]
"""By the name of a factor, such as "measure": each model's level."""

DEFAULT = "default"
_PATH = re.compile(r"/|\.\d?[A-Za-z]+$")


def model_families(section: Section) -> Iterator[Factors]:
    """Models that vary in the same keys make one family, in which the model is a factor too."""
    families: dict[tuple[str, ...], dict[str, dict[str, str]]] = defaultdict(dict)
    for model in section.record.models:
        if model.varied:
            stem = model.name.removesuffix(f"[{', '.join(model.varied.values())}]")
            families[tuple(model.varied)][model.name] = {**model.varied, "model": stem}
        elif len(model.views) == 1:
            plugin = f"{model.plugin}, {model.transform}" if model.transform else model.plugin
            families["", plugin][model.name] = {"view": model.views[0]}
    for family in families.values():
        factors = {key: {model: family[model][key] for model in family} for key in next(iter(family.values()))}
        if views := factors.pop("view", None):
            factors = (_of_views(section, views) or {"view": views}) | factors
        factors = {key: levels for key, levels in factors.items() if len(set(levels.values())) > 1}
        if factors and _cells(*factors.values()) == len(family):
            yield factors


def _of_views(section: Section, views: Mapping[str, str]) -> Factors:
    """The one number, or the two keys of the dataset, that tell the views apart. Otherwise only their names do."""
    dataset = written_table(section.run, "datasets", section.record.dataset)
    declared = written_table(section.run, "datasets", section.record.dataset, "views")
    if not set(views.values()) <= declared.keys() & section.record.inputs.keys():
        return {}
    tables = {
        model: dataset | written_table(section.run, "datasets", section.record.dataset, "views", view)
        for model, view in views.items()
    }
    keys = dict.fromkeys(key for table in tables.values() for key in table if key != "views")
    found = {key: {model: _level(table.get(key)) for model, table in tables.items()} for key in keys}
    # Folders are not published, so two atlases may differ in nothing else that is.
    found["size"] = {model: section.sizes[view] for model, view in views.items()}
    kept: Factors = {}
    for key in sorted(found, key=lambda key: -_cells(found[key])):
        # A key that follows from another, as the way a file lies follows from the file, is no factor.
        if _cells(found[key]) > 1 and all(_cells(found[key], other) > _cells(other) for other in kept.values()):
            kept[key] = found[key]
    if _cells(*kept.values()) < _cells(views) or len(kept) > 2:
        return {}
    if len(kept) == 1 and not is_number(next(iter(kept.values()))):
        return {}
    paths = [key for key, levels in kept.items() if any(map(_PATH.search, levels.values()))]
    named = {key: "input" if paths == [key] else key for key in kept}
    return {named[key]: _without_shared_parts(levels) if key in paths else levels for key, levels in kept.items()}


def is_number(levels: Mapping[str, str]) -> bool:
    """But for any level that was left at its default."""
    numbers = set(levels.values()) - {DEFAULT}
    return len(numbers) > 1 and all(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d\d?)?", one) for one in numbers)


def _cells(*factors: Mapping[str, str]) -> int:
    """How many combinations of their levels occur."""
    return len(set(zip(*(levels.values() for levels in factors), strict=True)))


def _level(value: object) -> str:
    return DEFAULT if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _without_shared_parts(levels: Mapping[str, str]) -> dict[str, str]:
    """Of the paths "…/rois_aal.1D" and "…/rois_ho.1D", the parts "aal" and "ho"."""
    parts: Sequence[list[str]] = [re.split(r"([\W_]+)", level) for level in levels.values()]
    start, end = (len(os.path.commonprefix([words[::way] for words in parts])) for way in (1, -1))  # noqa: RUF071
    short = ["".join(words[start : len(words) - end]) for words in parts]
    return dict(zip(levels, short, strict=True)) if all(short) else dict(levels)
