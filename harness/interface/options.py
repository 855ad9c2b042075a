"""The base class of everything that a table of the benchmarks file configures."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

T = TypeVar("T")


class Options(BaseModel):
    """A frozen pydantic model whose fields are the keys of a table. An unknown key is a fault.

    Plugins run in the folder of the benchmarks file, and `~` and `${NAME}` are already expanded. So a plugin can open a
    path as it receives it. `Model`, `Dataset`, `Transform` and `Split` derive from this class.

    The core reads some keys of every model and dataset itself, such as `timeout` and `missing`. But if a plugin
    declares an option with one of those names, other than `plugin`, the plugin receives it and the core does not.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
"""The type of an option that takes a list or a single value, such as `OneOrMore[str]`. It holds a tuple."""
