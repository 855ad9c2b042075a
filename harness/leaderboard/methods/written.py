"""Looks up what the benchmarks file said, in the form that a run publishes."""

from pydantic import JsonValue

from ...results.record import Run


def written_table(run: Run, *keys: str) -> dict[str, JsonValue]:
    """The table under these keys, or an empty one."""
    table = run.spec
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table
