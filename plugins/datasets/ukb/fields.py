"""The UK Biobank's fields: their spellings, their codes, and those that have a name here."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from harness import Faults, InputError, Table, subject_key

from ..reading.patterns import Scan, are_sessions
from ..reading.phenotypes import Phenotypes, by_scan, column_sources, merged, used_tables

if TYPE_CHECKING:
    import pandas as pd

    Column = pd.Series[Any]

_SPELLINGS = (
    re.compile(r"(\d+)-(\d+)\.(\d+)"),
    re.compile(r"(?:f\.|X)(\d+)\.(\d+)\.(\d+)"),
    re.compile(r"(?:t?s_|n_|.*_f)(\d+)_(\d+)_(\d+)"),
    re.compile(r"(?:participant\.)?p(\d+)(?:_i(\d+))?(?:_a(\d+))?"),
)
_NAMED = {
    "sex": ("31-0.0",),
    "age": ("34-0.0", "52-0.0", "53-{}.0", "21003-{}.0"),
    "pairs_matching": ("399-{}.1",),
    "fluid_intelligence": ("20016-{}.0",),
    "motion": ("25741-{}.0",),
    "centre": ("54-{}.0",),
}
"""The fields behind each name. {} is the imaging visit."""
_TITLES = {
    "Sex": 31,
    "Year of birth": 34,
    "Month of birth": 52,
    "Date of attending assessment centre": 53,
    "UK Biobank assessment centre": 54,
    "Number of incorrect matches in round": 399,
    "Fluid intelligence score": 20016,
    "Age when attended assessment centre": 21003,
    "Mean rfMRI head motion, averaged across space and time points": 25741,
}
"""As the Research Analysis Platform heads those fields, in a table whose subjects are under "Participant ID"."""
_TITLED = re.compile(r"(.+?)(?: \| Instance (\d+))?(?: \| Array (\d+))?")

_TRAILS = "6348-", "6350-"
"""In trail making, a duration of 0 means that the trail was not completed."""
_NO_ANSWER = {-1, -3, -121, -818}
_NO_ANSWER_WORDS = ("Do not know", "Prefer not to answer")
_MAX_SMALL_CODES, _MAX_CODES = 5, 12
"""A field with more distinct negative values than this, above -100 or in all, is a signed measure."""
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip


def canonical(name: str) -> str:
    """A field under any spelling as `field-instance.array`. Any other name stays as it is."""
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(name):
            return "{}-{}.{}".format(*(int(part or 0) for part in match.groups()))
    return name


def read_fields(
    tables: Sequence[Table],
    columns: Sequence[str],
    scans: Sequence[Scan],
    visits: Sequence[int],
    withdrawn: Collection[str],
) -> tuple[Phenotypes, dict[str, list[float]]]:
    """The `columns` of all but the `withdrawn` participants, and by column the negative codes that need declaring."""
    import pandas as pd

    behind = {name: [field.format(visit) for visit in visits for field in _NAMED.get(name, ())] for name in columns}
    fields = _read(tables, {field for name in columns for field in (canonical(name), *behind[name])})
    frame = fields.frame[[subject_key(eid) not in withdrawn for eid in fields.frame.index]]
    cleaned = {field: _without_codes(field, frame[field]) for field in frame.columns}
    frame = frame.assign(**{field: column for field, (column, _) in cleaned.items()})
    parts = []
    for visit in dict.fromkeys(visits):
        found = {name: column for name in columns if (column := _column(frame, name, visit)) is not None}
        part = pd.DataFrame(found, index=frame.index)
        parts.append(by_scan(part, [s for s in scans if s.session == str(visit)]) if are_sessions(scans) else part)
    origin = {
        name: [field for field in (*behind[name], canonical(name)) if field in frame] for name in parts[0].columns
    }
    sources = {name: fields.sources[used[0]] for name, used in origin.items()}
    codes = {name: [c for field in used for c in cleaned[field][1]] for name, used in origin.items()}
    available = {**dict.fromkeys(_NAMED, str(tables[0].path)), **fields.available}
    return Phenotypes(pd.concat(parts), sources, available), codes


def _read(tables: Sequence[Table], wanted: set[str]) -> Phenotypes:
    parts, faults = [], Faults()
    for table in used_tables(tables, lambda name: not wanted.isdisjoint((canonical(name), _by_title(name)))):
        spellings = (canonical, _by_title) if table.identifier == "Participant ID" else (canonical,)
        spelled = {field: name for name in table.names for spell in spellings if (field := spell(name)) in wanted}
        with faults.at("phenotypes"):
            frame = table.read(list(spelled.values()))[list(spelled.values())].set_axis(list(spelled), axis=1)
            parts.append(Phenotypes(frame, dict.fromkeys(frame.columns, str(table.path))))
    faults.raise_any()
    return merged(parts, column_sources(tables))


def _by_title(name: str) -> str:
    match = _TITLED.fullmatch(name)
    return f"{_TITLES[match[1]]}-{match[2] or 0}.{match[3] or 0}" if match and match[1] in _TITLES else canonical(name)


def _without_codes(field: str, column: "Column") -> tuple["Column", list[float]]:
    """The column with "no answer" as NaN, and any negative codes whose meaning only the user can settle."""
    import pandas as pd

    if column.dtype.kind != "f":
        column = column.mask(column.isin(_NO_ANSWER_WORDS))
    if not (_SPELLINGS[0].fullmatch(field) or " | Instance " in field):
        return column, []
    if _by_title(field).startswith("54-"):  # As a number, a centre would be fitted as a slope.
        return column.map(lambda cell: f"centre {cell:g}" if isinstance(cell, float) else cell, na_action="ignore"), []
    numbers = pd.to_numeric(column, errors="coerce")
    if field.startswith(_TRAILS):
        column = column.mask((numbers == 0) | (column == "Trail not completed"))
    negative = set(numbers[numbers < 0])
    many = len(negative) > _MAX_CODES or sum(value > -100 for value in negative) > _MAX_SMALL_CODES
    if many or any(value % 1 for value in negative):
        return column, []
    if negative <= _NO_ANSWER and not (numbers % 1 > 0).any():
        return column.mask(numbers < 0), []
    return column, sorted(negative)


def _column(frame: "pd.DataFrame", name: str, visit: int) -> "Column | None":
    """A named field, or else the table's own column."""
    fields = [field.format(visit) for field in _NAMED.get(name, ())]
    if name == "age" and (age := _age(frame, *fields)) is not None:
        return age
    if len(fields) == 1 and fields[0] in frame:
        column = frame[fields[0]]
        if name == "sex":
            return column.map(lambda cell: {0: "Female", 1: "Male"}.get(cell, cell))
        return column
    if canonical(name) in frame:
        return frame[canonical(name)]
    if fields:
        wanted = f"{', '.join(fields[:3])}, or else {fields[3]}" if name == "age" else fields[0]
        raise InputError(f'"{name}" comes from {wanted}, which no table has. Export it too.', key="phenotypes")
    return None


def _age(frame: "pd.DataFrame", year: str, month: str, visit: str, whole_years: str) -> "Column | None":
    """Years from the middle of the month of birth to the visit, or else the age recorded at the visit."""
    import pandas as pd

    recorded = frame.get(whole_years)
    if not {year, month, visit} <= set(frame.columns):
        return recorded
    months = frame[month].map(lambda cell: _MONTHS.index(cell) + 1 if cell in _MONTHS else cell)
    birth = {"year": frame[year], "month": months}
    born = pd.to_datetime(pd.DataFrame(birth).apply(pd.to_numeric, errors="coerce").assign(day=15), errors="coerce")
    text = frame[visit].map(str).str[:10]
    seen = pd.to_datetime(text.str.replace("/", "-"), format="%Y-%m-%d", errors="coerce")
    for faulty, fields, wanted in (
        (seen.isna() & frame[visit].notna(), [visit], "a date such as 2016-03-31"),
        (born.isna() & frame[[year, month]].notna().all(axis=1), [year, month], "a year and a month"),
    ):
        if faulty.any():
            cells = " and ".join(f'"{frame[field][faulty].iloc[0]}" in {field}' for field in fields)
            raise InputError(
                f'"age" needs {wanted}, and participant {faulty.idxmax()} has {cells}. Export the table again, or use '
                f'"{whole_years}".',
                key="phenotypes",
            )
    age: Column = (seen - born).dt.days / 365.25
    return age if recorded is None else age.where(age.notna(), recorded)
