"""Opens files, so that every error names the file."""

import gzip
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..interface.faults import InputError, suggest
from ..interface.limits import check_memory

_LONGEST_LINE = 1 << 26
_ENCODING_ADVICE = 'Save it as UTF-8, or name its encoding in the dataset\'s `encoding` option, such as "cp1252".'


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any error within the block into an `InputError` that says why the file at `path` cannot be read."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        if path.is_symlink():
            raise InputError(f"{path} is a link to a file that is absent. Fetch its content.") from error
        nearby = [file.name for file in path.parent.glob(f"*{path.suffix}")]
        hint = suggest(path.name, nearby) if nearby else ""
        advice = hint if hint.endswith("?") else "Paths are relative to the benchmarks file."
        raise InputError(f"{path} does not exist. {advice}") from error
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Name a file that you may read.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not text in the expected encoding. {_ENCODING_ADVICE}") from error
    except Exception as error:  # Each format's library raises different errors for a damaged file.
        reason = str(error).partition("\n")[0][:100] or type(error).__name__
        raise InputError(f"{path} is damaged, cut off or of another format ({reason}). Save it again.") from error


def is_gzipped(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


def check_text(path: Path, text: str) -> None:
    """Refuse text with zero bytes: UTF-16 without a byte order mark, or a file that a crash filled with zeros."""
    if "\0" in text:
        raise InputError(f"{path} holds zero bytes, so it is damaged or in another encoding. {_ENCODING_ADVICE}")


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield the lines of a text file, which may be gzipped. Every kind of line end becomes a newline."""
    size, opener = 0, gzip.open if is_gzipped(path) else open
    with reading(path), opener(path, "rt", encoding=encoding) as stream:
        while line := stream.readline(_LONGEST_LINE):
            if "\0" in line:
                check_text(path, line)
            if len(line) == _LONGEST_LINE:
                raise InputError(f"{path} has a line of over {_LONGEST_LINE:,} characters. Use a format such as .npy.")
            if (size := size + len(line) + 64) > _LONGEST_LINE:
                check_memory(4 * size, f"reading {path}", "Use a binary format such as .npy")
            yield line


def read_lines(path: Path, *, encoding: str = "utf-8-sig") -> list[str]:
    """Read the text file at `path` in this `encoding`, and return its lines, stripped and without blank ones."""
    return list(filter(None, map(tidy, text_lines(path, encoding))))


def tidy(text: str) -> str:
    """Remove surrounding spaces, and join accents to their letters, which macOS stores separately."""
    return unicodedata.normalize("NFC", text.strip())
