"""Turns pydantic's errors about a table into faults that say how to correct it."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from .faults import Fault, Faults, InputError, suggest

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

M = TypeVar("M", bound=BaseModel)
_UNION_MEMBERS = {f"{limit}{kind}" for limit in ("", "constrained-") for kind in ("int", "float", "str", "bool")}
_EXPECTED = {
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type", "sequence_str"), "a list"),
    **dict.fromkeys(("dict_type", "mapping_type", "model_type", "model_attributes_type", "dataclass_type"), "a table"),
    **dict.fromkeys(("literal_error", "enum"), "{expected}"),
    "string_type": "text",
    "path_type": "a path",
    "finite_number": "a finite number",
    "greater_than": "a number greater than {gt}",
    "greater_than_equal": "a number greater than or equal to {ge}",
    "less_than": "a number less than {lt}",
    "less_than_equal": "a number less than or equal to {le}",
    "multiple_of": "a multiple of {multiple_of}",
    "too_short": "{min_length} or more values",
    "too_long": "{max_length} or fewer values",
    "string_too_short": "text of {min_length} or more characters",
    "string_too_long": "text of {max_length} or fewer characters",
    "string_pattern_mismatch": "text that matches the pattern {pattern}",
}
"""What an option accepts, for each documented type of pydantic error. The fields come from the error's `ctx`."""


def parse(kind: type[M], table: Mapping[str, Any], faults: Faults, key: str = "") -> M | None:
    """Return the `table` as an object of this `kind`, or None. Its faults are added to `faults`, under `key`.

    An unknown key is a fault, but the object is still made without it, so that later checks can run.
    """
    known = {name: value for name, value in table.items() if name in kind.model_fields}
    with faults.at(key):
        try:
            return kind.model_validate(table)
        except ValidationError as error:
            raise as_input_error(error, kind) from error
    try:
        return kind.model_validate(known)
    except ValidationError:
        return None


def as_input_error(error: ValidationError, kind: object) -> InputError:
    """Return a fault for each of the errors that pydantic found in a table of this `kind`."""
    faults = []
    for found in error.errors(include_url=False):
        # pydantic also puts the members of a union in the location, as "list[str]" or "float".
        names = (str(part) for part in found["loc"] if "[" not in str(part) and part not in _UNION_MEMBERS)
        faults.append(Fault(_message(found, kind), ".".join(names)))
    return InputError(*faults)


def _message(found: "ErrorDetails", kind: object) -> str:
    error_type, context, given = found["type"], found.get("ctx", {}), f"{found['input']!r:.80}"
    # The limits of a float field come as floats, even if they were written as whole numbers.
    context = {key: int(one) if isinstance(one, float) and one.is_integer() else one for key, one in context.items()}
    if error_type == "extra_forbidden":
        return f"unknown key. {suggest(str(found['loc'][-1]), _keys(kind, found['loc'][:-1]))}"
    if error_type == "missing":
        return "this key is required. Add it."
    if error_type in ("value_error", "assertion_error") and (message := str(context.get("error", "")).rstrip(".")):
        return message if message.endswith("?") else f"{message}."  # A validator wrote it.
    # A plugin's custom error may use one of pydantic's types without its context.
    with contextlib.suppress(KeyError):
        return f"expected {_EXPECTED[error_type].format_map(context)}, and got {given}."
    return f"{given} is not valid: {found['msg']}"


def _keys(annotation: object, place: Sequence[int | str]) -> list[str]:
    """Return the keys that are allowed in the table at `place` within `annotation`."""
    tables = list(_tables(annotation))
    for part in place:
        inner = [table.model_fields[str(part)].annotation for table in tables if part in table.model_fields]
        tables = [table for one in inner for table in _tables(one)] or tables
    return [field.alias or name for table in tables for name, field in table.model_fields.items()]


def _tables(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables(argument)
