"""The text of the benchmarks file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from ..interface.faults import Faults, InputError
from ..interface.limits import MAX_SPEC_BYTES


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            raise InputError("the file is over the limit of 1 MB. Put long lists of subjects in a file for `exclude`.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError as error:
        raise InputError(
            "no such file. Give the path of a benchmarks file, or make one with `harness init`."
        ) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Give the path of a benchmarks file.") from error
    except UnicodeDecodeError as error:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = " Write a Windows path in single quotes." if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(f"not valid TOML: {error}.{advice}") from error


def expanded(value: Any) -> Any:
    """With `~` and `${NAME}` replaced in all text, however deep."""
    if isinstance(value, dict):
        faults, table = Faults(), {}
        for key, inner in value.items():
            with faults.at(key):
                table[key] = expanded(inner)
        faults.raise_any()
        return table
    if isinstance(value, list):
        return [expanded(inner) for inner in value]
    if not isinstance(value, str):
        return value
    try:
        text = re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], value)
    except KeyError as error:
        raise InputError(f"the environment variable {error.args[0]} is not set. Set it, or write the value.") from error
    return os.path.expanduser(text)  # noqa: PTH111  Path would also rewrite text that is no path.
