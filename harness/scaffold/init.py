"""`harness init`: a benchmarks file that runs, and the workflow that publishes its leaderboard."""

import json
import os
from collections.abc import Iterator
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path
from urllib.parse import quote, urlsplit

from ..interface.faults import InputError, suggest

_TEMPLATES = resources.files(__package__) / "templates" / "init"
_EXAMPLES = resources.files(__package__) / "templates" / "examples"


def init_project(folder: Path, example: str | None = None) -> list[Path]:
    """Write a benchmarks file and the workflow into `folder`, unless they exist. Return the files written.

    An `example` brings its own benchmarks file, and any results that we publish for it.
    """
    if example is None:
        contents = {folder / "benchmarks.toml": (_TEMPLATES / "benchmarks.toml").read_text("utf-8")}
    else:
        contents = _example_files(example, folder)
    contents[folder / ".github" / "workflows" / "leaderboard.yml"] = workflow(_installed_from())
    absent = [path for path in contents if not os.path.lexists(path)]
    if not absent:
        raise InputError(
            f"{' and '.join(map(str, contents))} already exist, and are never overwritten. "
            "Remove the one to write again, or choose another folder."
        )
    try:
        for path in absent:
            path.parent.mkdir(parents=True, exist_ok=True)
        for path in absent:
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(contents[path])
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error}. Choose another folder.") from error
    return absent


def _example_files(name: str, folder: Path) -> dict[Path, str]:
    """The text of each file to write. They belong together, so none may exist yet."""
    names = sorted(example.name for example in _EXAMPLES.iterdir() if example.is_dir())
    if name not in names:
        raise InputError(f'there is no example "{name}". {suggest(name, names)}', key="--example")
    contents = dict(_texts_below(_EXAMPLES / name, folder))
    if taken := next(filter(os.path.lexists, contents), None):
        raise InputError(f"{taken} already exists, and is never overwritten. Choose another folder for the example.")
    return contents


def _texts_below(source: Traversable, folder: Path) -> Iterator[tuple[Path, str]]:
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _texts_below(entry, folder / entry.name)
        elif not entry.name.startswith("."):
            yield folder / entry.name, entry.read_text("utf-8")


def workflow(source: str) -> str:
    """Return the workflow's text. It installs the harness from `source`, unless the repository names another."""
    # Percent-encoded, since a quote, brace or space would end the YAML or the expression around it.
    default = quote(source, safe="%+:/@#=")
    return (_TEMPLATES / "leaderboard.yml").read_text("utf-8").replace("@SOURCE@", default)


def _installed_from() -> str:
    """Return the git URL and commit that pip installed the harness from (PEP 610), without credentials, or ""."""
    origin = json.loads(metadata.distribution("connectome-harness").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if origin.get("vcs_info", {}).get("vcs") != "git" or url.scheme == "file":
        return ""
    user = "git@" if url.username == "git" and url.scheme == "ssh" else ""
    host = url.netloc.rpartition("@")[2]
    subdirectory = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"git+{url.scheme}://{user}{host}{url.path}@{origin['vcs_info']['commit_id']}{subdirectory}"
