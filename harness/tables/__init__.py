"""Reads tables, grids of numbers and lists of subjects, in the many forms in which people save them."""

from .cells import WrittenNumber
from .grid_labels import Grid
from .grids import read_grids
from .phenotypes import Table, open_table, read_table
from .subjects import SUBJECT_HEADINGS, read_subjects
from .text import read_lines, reading

__all__ = [
    "SUBJECT_HEADINGS", "Grid", "Table", "WrittenNumber", "open_table", "read_grids", "read_lines", "read_subjects",
    "read_table", "reading",
]  # fmt: skip
