"""Divides the table of a model or dataset between the core and its plugin, once for each variant or view."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any, Generic, TypeVar

from ..interface.datasets import Dataset
from ..interface.faults import Faults, InputError, listing
from ..interface.limits import MAX_VIEWS
from ..interface.models import Model
from ..interface.validation import parse
from ..registry.discovery import Category, Plugin, Registry
from ..registry.objects import plugin_of_object, with_code_packed
from .each import combinations, with_values
from .keys import DatasetKeys, ModelKeys

K = TypeVar("K", ModelKeys, DatasetKeys)

NO_VIEW = ""
"""The name of the one view of a dataset without `views`."""

_SAME_IN_ALL_VIEWS = "plugin", "views", "kinds", "missing", "valid", "rename", "recode", "positive"


@dataclass(frozen=True)
class PluginTable(Generic[K]):
    place: str
    """Its dotted key in the file, for messages."""
    plugin: Plugin
    """With the table's options."""
    keys: K
    written: Mapping[str, Any]
    """Both together."""
    varied: Mapping[str, str] = field(default_factory=dict)
    """The label of its value for each key in `each`."""


def find_plugin(registry: Registry, category: Category, plugin: object) -> Plugin:
    """`plugin` is a name, or from Python the model or transform itself."""
    if isinstance(plugin, str):
        return registry.plugin(category, plugin)
    if category == "datasets" or isinstance(plugin, NoneType | int | float | list | dict):
        raise InputError(f"expected the name of a plugin, and got {plugin!r:.80}.", key="plugin")
    return plugin_of_object(category, plugin)


def model_tables(
    name: str, table: Mapping[str, Any], registry: Registry, faults: Faults
) -> dict[str, PluginTable[ModelKeys] | None]:
    """By name: the model, or one for each combination in `each`. A table with a fault is None."""
    place, found = f"models.{name}", dict[str, PluginTable[ModelKeys] | None]()
    # A plugin's own option wins over the core's key of the same name.
    varies = "each" in table and not _declares(registry, table.get("plugin", name), "each")
    common = {key: value for key, value in table.items() if not (varies and key == "each")}
    with faults.at(place):
        for labels, values in combinations(table["each"]) if varies else [({}, {})]:
            full_name = f"{name}[{', '.join(labels.values())}]" if labels else name
            found[full_name] = None
            with faults.at(place):
                written = with_values(common, values)
                plugin = find_plugin(registry, "models", written.get("plugin", name))
                divided = _divided(ModelKeys, place, plugin, _with_named_space(plugin, written), faults)
                found[full_name] = divided and replace(divided, varied=labels)
    return found or {name: None}


def view_tables(
    name: str, table: Mapping[str, Any], registry: Registry, faults: Faults
) -> dict[str, PluginTable[DatasetKeys]] | None:
    """By view, with the default first. None where the dataset's table has a fault."""
    place, plugin = f"datasets.{name}", find_plugin(registry, "datasets", table.get("plugin", name))
    own = plugin.option_names or ()
    has_views = "views" in table and "views" not in own
    common = {key: value for key, value in table.items() if not (has_views and key == "views")}
    if (whole := _divided(DatasetKeys, place, plugin, common, faults)) is None or not has_views:
        return {NO_VIEW: whole} if whole else None
    _check_views(table["views"], [key for key in _SAME_IN_ALL_VIEWS if key not in own])
    is_class = isinstance(plugin.factory, type) and issubclass(plugin.factory, Dataset)
    merge = (plugin.factory if is_class else Dataset).options_of_view  # type: ignore[union-attr]
    views = {
        view: _divided(DatasetKeys, f"{place}.views.{view}", plugin, merge(common, replaced), faults)
        for view, replaced in table["views"].items()
    }
    return {view: one for view, one in views.items() if one} if all(views.values()) else None


def _declares(registry: Registry, plugin: object, option: str) -> bool:
    claims = registry.claims("models").get(plugin, []) if isinstance(plugin, str) else []
    return any(option in (claim.option_names or ()) for claim in claims)


def _divided(
    kind: type[K], place: str, plugin: Plugin, table: Mapping[str, Any], faults: Faults
) -> PluginTable[K] | None:
    ours = kind.model_fields.keys() - set(plugin.option_names or ())
    keys = parse(kind, {key: table[key] for key in table if key in ours}, faults, place)
    options = {key: table[key] for key in table if key not in ours and key != "plugin"}
    return PluginTable(place, plugin.with_options(with_code_packed(options)), keys, table) if keys else None


def _with_named_space(plugin: Plugin, table: Mapping[str, Any]) -> Mapping[str, Any]:
    """Where `tune.space` is a name, the model is asked which dimensions that stands for."""
    tune, own = table.get("tune"), plugin.option_names or ()
    if "tune" in own or not isinstance(tune, dict) or not isinstance(name := tune.get("space"), str):
        return table
    ours = {"plugin", *ModelKeys.model_fields.keys() - set(own)}
    model = plugin.with_options({key: table[key] for key in table if key not in ours}).make()
    if (space := model.search_space(name) if isinstance(model, Model) else None) is None:
        raise InputError(f'"{plugin.name}" offers no space named "{name}". Write the ranges out.', key="tune.space")
    return {**table, "tune": {**tune, "space": space}}


def _check_views(views: object, fixed: list[str]) -> None:
    if not isinstance(views, dict) or not views or not all(isinstance(one, dict) for one in views.values()):
        raise InputError('expected a table for each view, such as partial = { measure = "partial" }.', key="views")
    if len(views) > MAX_VIEWS:
        raise InputError(f"there are {len(views):,} views, and the limit is {MAX_VIEWS}. Use fewer.", key="views")
    faults = Faults()
    for name, replaced in views.items():
        if not name.strip():
            faults.add("a view's name is empty. Give it one.", "views")
        if keys := [key for key in replaced if key in fixed]:
            faults.add(f"{listing(keys)} cannot differ between views. Move it to the dataset's table.", f"views.{name}")
    faults.raise_any()
