"""The logs of failed models, which hold everything that the models printed."""

from pathlib import Path

from .ownership import claim

_FIRST_LINE = b"This is connectome-harness's log of a failed model.\n\n"


def write_log(log: Path, text: str) -> None:
    claim(log.parent)
    log.write_bytes(_FIRST_LINE + text.encode("utf-8", "backslashreplace"))


def remove_logs(folder: Path) -> None:
    for log in (file for file in folder.glob("*.*.log") if file.is_file()):
        with log.open("rb") as stream:
            ours = stream.read(len(_FIRST_LINE)) == _FIRST_LINE
        if ours:
            log.unlink()
