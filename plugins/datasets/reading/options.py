"""The options that datasets of files share."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import field_validator

from harness import Dataset, InputError, Table, open_table

EdgeOrder = Literal["tril", "triu"]
TimeAxis = Literal["rows", "columns"]
SubjectAxis = Literal["first", "last"]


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

    time_axis: TimeAxis | None = None
    subject_axis: SubjectAxis | None = None
    edge_order: EdgeOrder | None = None
    fisher_z: bool = False
    regions: int | None = None
    names: tuple[str, ...] = ()
    variable: str | None = None
    encoding: str = "utf-8-sig"

    def other_regions(self, found: str) -> InputError:
        """Where no file has as many regions as the option says, the option is at fault."""
        said, advice = f"it says {self.regions}", "Correct it."
        if self.names:
            said = f'it names {self.regions} regions, starting with "{self.names[0]}"'
            advice = "List exactly the files' regions, with no heading or name for the background."
        return InputError(f"{said}, but {found}. {advice}", key="regions")
