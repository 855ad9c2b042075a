"""The options that datasets of files share."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import field_validator

from harness import Dataset, InputError, Table, open_table, read_lines

from .edges import EdgeOrder

_NAME_COLUMNS = ("name", "label")


class TextDataset(Dataset):
    """A dataset that reads text."""

    encoding: str = "utf-8-sig"
    decimal: Literal[".", ","] | None = None
    """For a phenotype table whose numbers do not show their decimal mark."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
            name = codecs.lookup(encoding).name
        except (LookupError, ValueError):
            raise ValueError(f'"{encoding}" is not a text encoding. Try "cp1252", "latin-1" or "utf-16".') from None
        return "utf-8-sig" if name == "utf-8" else name

    def open_table(self, path: Path, *identifiers: str) -> Table:
        return open_table(path, identifiers, encoding=self.encoding, decimal=self.decimal or "")


@dataclass(frozen=True)
class Format:
    """All that is needed, beside the files, to read connectomes. The parse cache is keyed on it."""

    timeseries: bool = False
    edge_order: EdgeOrder | None = None
    fisher_z: bool = False
    regions: int | None = None
    names: tuple[str, ...] = ()
    variable: str | None = None
    encoding: str = "utf-8-sig"


def read_region_names(path: Path, encoding: str) -> tuple[str, ...]:
    """One name to a line, or the `name` or `label` column of a table such as an atlas's dseg.tsv."""
    names = read_lines(path, encoding=encoding)
    if any(cell.strip() in _NAME_COLUMNS for line in names for cell in re.split(r'[\t,;"]', line.casefold())):
        table = open_table(path, _NAME_COLUMNS, encoding=encoding)
        names = table.cells(table.identifier)
    else:
        names = [name for name in names if not name.startswith("# ")]
    if len(names) < 2:
        raise InputError(f"{path} names fewer than two regions. Write one name to a line.")
    return tuple(names)
