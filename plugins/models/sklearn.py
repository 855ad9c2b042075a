"""Makes a model of any class with scikit-learn's interface, given its import path."""

import pkgutil
from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

import harness
from harness import InputError, suggest


@harness.hookimpl
def harness_models() -> harness.Factories:
    return {"sklearn": make_estimator}


def make_estimator(estimator: str = "", params: Mapping[str, Any] | None = None) -> object:
    """Make a model of any class with scikit-learn's interface.

    Args:
        estimator: The import path of the class, such as `"sklearn.linear_model.Ridge"`. It is required.
        params: Its parameters. A table in them with its own `estimator` is made in the same way.
    """
    kind = _find(estimator)
    if not isinstance(params, Mapping | None):
        raise InputError("expected a table, such as { alpha = 1.0 }.", key="params")
    valid, faults, arguments = signature(kind).parameters, harness.Faults(), {}
    takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in valid.values())
    for name, value in (params or {}).items():
        with faults.at(f"params.{name}"):
            if name not in valid and not takes_any:
                raise InputError(f"{kind.__name__} has no such parameter. {suggest(name, valid)}")
            wants_tuple = isinstance(value, list) and name in valid and isinstance(valid[name].default, tuple)
            arguments[name] = tuple(_argument(value)) if wants_tuple else _argument(value)
    faults.raise_any()
    return kind(**arguments)


make_estimator.runs_its_options = True  # type: ignore[attr-defined]


def _find(path: object) -> type:
    if not isinstance(path, str) or not path:
        raise InputError('name a class, as estimator = "sklearn.linear_model.Ridge".', key="estimator")
    try:
        kind = pkgutil.resolve_name(path)
    except AttributeError as error:
        public = (name for name in dir(error.obj) if name[0].isupper())
        raise InputError(f'there is no "{path}". {suggest(error.name or "", public)}', key="estimator") from error
    except (ImportError, ValueError) as error:
        advice = 'Give its full path, such as "sklearn.linear_model.Ridge", and install its package.'
        raise InputError(f'"{path}" cannot be imported ({error}). {advice}', key="estimator") from error
    if not isinstance(kind, type) or not hasattr(kind, "fit"):
        raise InputError(f'"{path}" is not a class with a fit method. Name an estimator.', key="estimator")
    return kind


def _argument(value: Any) -> Any:
    if isinstance(value, list):
        # A named step is a tuple, which TOML lacks.
        is_step = len(value) > 1 and isinstance(value[0], str) and isinstance(value[1], dict)
        return (tuple if is_step else list)(map(_argument, value))
    if isinstance(value, dict) and "estimator" in value and value.keys() <= {"estimator", "params"}:
        return make_estimator(**value)
    return value
