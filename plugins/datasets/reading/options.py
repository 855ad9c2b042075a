"""The options that datasets of files share."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from harness import Dataset, Faults, InputError, Table, open_table

from .views import FILE_OPTIONS, SERIES_OPTIONS, view_options

EdgeOrder = Literal["tril", "triu"]
TimeAxis = Literal["rows", "columns"]
SubjectAxis = Literal["first", "last"]
Measure = Literal["correlation", "partial"]


class SeriesOptions(Dataset):
    """A dataset that can estimate connectomes from time series."""

    measure: Measure | None = None
    """How time series become edges. By default, it is Pearson's correlation."""
    volumes: Annotated[int, Field(strict=True, ge=3)] | None = None
    """Use only the first so many volumes of each run that censoring leaves."""

    @property
    def series_options(self) -> list[str]:
        """Those that are set. Each of them needs time series."""
        return [key for key in SERIES_OPTIONS if getattr(self, key) is not None]

    def with_measure(self, form: "Format") -> "Format":
        return replace(form, measure=self.measure or "correlation", volumes=self.volumes)

    def refuse_series_options(self, source: str, remedy: str) -> None:
        """`source` says what there is in place of time series, and `remedy` how to get them."""
        faults = Faults()
        for key in self.series_options:
            faults.add(f"it applies to time series, and {source}. Remove it, or {remedy}.", key)
        faults.raise_any()


class TextDataset(Dataset):
    """A dataset that reads text, and can read a table of features in place of its connectomes."""

    features: Path | None = None
    """A table of numbers in place of the connectomes, with the same column of identifiers as the phenotypes."""
    encoding: str = "utf-8-sig"
    """For text that is not UTF-8, such as `"cp1252"` or `"utf-16"`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a phenotype table with a column that does not tell whether `1,234` is a fraction. In xlsx
    and Parquet, it applies to numbers that are stored as text."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
            name = codecs.lookup(encoding).name
        except (LookupError, ValueError):
            raise ValueError(f'"{encoding}" is not a text encoding. Try "cp1252", "latin-1" or "utf-16".') from None
        return "utf-8-sig" if name == "utf-8" else name

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        return view_options(options, replaced)

    def refuse_connectome_options(self) -> None:
        """With `features`, the options that describe connectomes would have no effect."""
        faults = Faults()
        for key in (*FILE_OPTIONS, *SERIES_OPTIONS):
            if key != "subjects" and key in self.model_fields_set and getattr(self, key) is not None:
                applies = "time series" if key in SERIES_OPTIONS else "connectomes"
                faults.add(f"it applies to {applies}, and `features` names a table. Remove it.", key)
        faults.raise_any()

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
    measure: Measure = "correlation"
    volumes: int | None = None
    noun: Literal["file", "array"] = "file"
    """What holds each run, for messages."""

    def other_regions(self, found: str) -> InputError:
        """The fault of the option `regions`, where no file has that many regions."""
        said, advice = f"it says {self.regions}", "Correct it."
        if self.names:
            said = f'it names {self.regions} regions, starting with "{self.names[0]}"'
            advice = "List exactly the files' regions, with no heading or name for the background."
        return InputError(f"{said}, but {found}. {advice}", key="regions")
