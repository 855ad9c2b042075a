"""`harness init`: a benchmarks file that runs, and the workflow that publishes its leaderboard."""

import json
from importlib import metadata, resources
from pathlib import Path
from urllib.parse import quote, urlsplit

from ..interface.faults import InputError

_TEMPLATES = resources.files(__package__) / "templates" / "init"


def init_project(folder: Path) -> list[Path]:
    """Write the benchmarks file and the workflow into `folder`, unless they exist. Return the files written."""
    contents = {
        folder / "benchmarks.toml": (_TEMPLATES / "benchmarks.toml").read_text("utf-8"),
        folder / ".github" / "workflows" / "leaderboard.yml": workflow(_installed_from()),
    }
    absent = [path for path in contents if not (path.exists() or path.is_symlink())]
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
