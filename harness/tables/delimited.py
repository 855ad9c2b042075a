"""Reads some columns of a CSV or TSV table. Arrow skips the other columns, and checks the length of every row."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..interface.faults import InputError
from .layout import HEADER_SEARCH_ROWS, find_layout, rows, split, usual_decimal_mark
from .numbers import matches
from .sheets import Sheet, fullest_row
from .text import check_text, is_gzipped, text_lines

if TYPE_CHECKING:
    import pyarrow as pa

_OTHER_DECIMALS = {",": re.compile(r"-?\d+\.(\d\d?|\d{4,})"), ".": re.compile(r"-?(?![1-9],\d$)\d+,(\d\d?|\d{4,})")}
"""For each decimal mark, the numbers that can only be read with the other mark. "1,2" may be a list, so it is not."""


def open_delimited(path: Path, identifiers: Sequence[str], encoding: str) -> Sheet:
    head = list(islice(text_lines(path, encoding), HEADER_SEARCH_ROWS))
    if not "".join(head).strip():
        raise InputError(f"{path} is empty. Export the table again.")
    separator, header, _ = find_layout(head, identifiers)
    if header is None:
        return Sheet(fullest_row(split(line, separator) for line in head), lambda _: [])
    filled = (row for row in rows(head[header:], separator) if "".join(row).strip())
    names, first = next(filled), next(filled, [])
    if not first and len(head) < HEADER_SEARCH_ROWS:
        return Sheet(names, lambda positions: [[] for _ in positions])
    first = first or names
    if separator != "," and len(first) == len(names) + 1 and first[-1].strip():
        names = ["", *names]  # R's write.table gives its row names no heading.
    elif not "".join(names[len(first) :] + first[len(names) :]).strip():
        names = [*names, *[""] * len(first)][: len(first)]  # Only the header, or only the rows, end in separators.
    padded = separator == " " or any(f'{separator} "' in line for line in head) or f"{separator} " in head[header]
    skipped, block = header + 1 + "".join(names).count("\n"), max(1 << 22, 8 * max(map(len, head)))
    body = _Body(path, encoding, separator, len(names), skipped, block, padded)
    # The separator suggests a decimal mark. The suggestion is dropped if any column has numbers with the other mark.
    mark = usual_decimal_mark(separator)
    cells = (cell for row in chain([first], filled) for cell in row[:200])
    contradicted = separator != "," and any(map(_OTHER_DECIMALS[mark].fullmatch, cells))
    return Sheet(names, body.read, "" if contradicted else mark)


@dataclass(frozen=True)
class _Body:
    """The rows below a table's header."""

    path: Path
    encoding: str
    separator: str
    width: int
    skipped: int
    """The number of lines above the first row."""
    block: int
    """The number of bytes that Arrow reads at a time. It must be enough for a row."""
    padded: bool
    """Whether spaces follow the separators."""

    def read(self, positions: Sequence[int]) -> "list[pa.Array]":
        import pyarrow as pa

        # Always read the last column: an unclosed quote there hides rows without changing the number of cells.
        wanted, invalid = {*positions, self.width - 1}, list[str]()

        def on_invalid_row(row: Any) -> str:
            invalid.extend([row.text] if row.text.strip(f'{self.separator} \t"') else [])
            return "error" if invalid else "skip"

        try:
            table = self._parse(wanted, None)
        except pa.ArrowInvalid:  # With threads, Arrow cannot read a cell of several lines, or find the first bad row.
            try:
                table = self._parse(wanted, on_invalid_row)
            except pa.ArrowInvalid:
                if invalid:
                    raise self._fault(invalid[0]) from None
                for _ in text_lines(self.path, self.encoding):  # This reports a wrong encoding, if that is the cause.
                    pass
                raise
        columns = {position: table[str(position)].combine_chunks() for position in wanted}
        for cells in columns.values():
            for cell in cells.filter(matches(cells, r"[\r\n\x00]")).to_pylist():
                check_text(self.path, cell)
                if cell.count(self.separator) >= self.width - 1 and ('"' in cell or cell[-1] in "\r\n"):
                    raise InputError(f'{self.path}: a quote is misplaced before "{cell.split()[0][:40]}". Correct it.')
        return [columns[position] for position in positions]

    def _parse(self, wanted: set[int], on_invalid_row: Callable[[Any], str] | None) -> "pa.Table":
        import pyarrow as pa
        from pyarrow import csv

        sequential, names = on_invalid_row is not None, list(map(str, range(self.width)))
        options = csv.ReadOptions(use_threads=not sequential, block_size=self.block, column_names=names)
        if self.padded:
            source = pa.BufferReader(self._without_padding().encode())
        else:
            source = pa.input_stream(pa.OSFile(os.fsencode(self.path)), "gzip" if is_gzipped(self.path) else None)
            options.skip_rows, options.encoding = self.skipped, self.encoding.replace("utf-8-sig", "utf8")
        parsing = csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=sequential, invalid_row_handler=on_invalid_row
        )
        types = {names[position]: pa.string() for position in wanted}
        return csv.read_csv(source, options, parsing, csv.ConvertOptions(column_types=types, include_columns=[*types]))

    def _without_padding(self) -> str:
        """Return the rows without extra spaces. Arrow would read those as separators, or miss the quote after them."""
        lines = islice(text_lines(self.path, self.encoding), self.skipped, None)
        text = "\n".join(map(str.strip, lines)) if self.separator == " " else "".join(lines)
        gap = r"[ \t]+" if self.separator == " " else re.escape(self.separator) + " +"
        return re.sub(rf'((?<![^\s,;|])"(?:[^"]|"")*")|{gap}', lambda found: found[1] or self.separator, text)

    def _fault(self, row: str) -> InputError:
        start = row.splitlines()[0].split()
        numbers = (n for n, line in enumerate(text_lines(self.path, self.encoding), 1) if line.split() == start)
        line = f"line {number}" if (number := next(numbers, None)) else f'the line "{row[:40]}"'
        if row.count('"') % 2:
            return InputError(f"{self.path}: a quote is misplaced in {line}. Correct it.")
        return InputError(
            f"{self.path}: {line} has {len(split(row, self.separator)):,} cells, and the header has {self.width:,}. "
            "Check whether it is a note, is cut off, or has a separator in a cell without quotes."
        )
