"""Finds the plugin that a benchmark's `split` table asks for, by its name or by its keys."""

from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.splits import Split
from ..registry.discovery import Plugin, Registry
from .keys import SplitKeys

_GIVEN = "column", "file"


def make_split(keys: SplitKeys, registry: Registry) -> Split | None:
    """None for a split that a column or a file gives."""
    plugin = _by_keys(keys, registry) if keys.plugin is None else registry.plugin("splits", keys.plugin)
    if plugin is None:
        return None
    made = plugin.with_options(keys.options).make()
    if not isinstance(made, Split):
        raise InputError(f'the factory of "{plugin.name}" gave a {type(made).__name__}, not a harness.Split.')
    if not isinstance(getattr(made, "design", None), str):
        raise InputError(f'the split "{plugin.name}" names no design. Give its class one, such as design = "folds".')
    return made


def _by_keys(keys: SplitKeys, registry: Registry) -> Plugin | None:
    plugins = [plugin for claims in registry.claims("splits").values() for plugin in claims]
    plugins.sort(key=_preference, reverse=True)
    known = [*(option for plugin in plugins for option in plugin.option_names or ()), *SplitKeys.model_fields]
    faults, written = Faults(), keys.model_fields_set | keys.options.keys()
    for key in (key for key in keys.options if key not in known):
        faults.add(f"unknown key. {suggest(key, known)}", key)
    faults.raise_any()
    if any(written - {"allow_duplicates"} == {key} for key in _GIVEN):
        return None
    if not plugins:
        raise InputError("no split plugin is installed. Install connectome-harness again.")
    fitting = [plugin for plugin in plugins if written <= {"match", *(plugin.option_names or ())}]
    if not fitting:
        ways = [*filter(None, (" and ".join(plugin.option_names or ()) for plugin in plugins)), *_GIVEN]
        raise InputError(f"{listing(sorted(written), 7)} do not go together. Write {', or '.join(ways)}.")
    best = dict.fromkeys(plugin.name for plugin in fitting if _preference(plugin) == _preference(fitting[0]))
    if len(best) > 1:
        raise InputError(f"the splits {listing(best)} all take these keys. Name one with `plugin`.")
    return registry.plugin("splits", fitting[0].name)


def _preference(plugin: Plugin) -> int:
    """It is not inherited, so a subclass of a built-in split does not take its place."""
    return int(getattr(plugin.factory, "__dict__", {}).get("preference", 0))
