"""Opening files, so that whatever goes wrong names the file."""

import gzip
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..interface.faults import InputError, suggest
from ..interface.limits import check_memory

LONGEST_LINE = 1 << 24
_FIRST_BLOCK, _BLOCK_BYTES = 1 << 16, 1 << 20
_ENCODING_ADVICE = 'Save it as UTF-8, or name its encoding in the dataset\'s `encoding` option, such as "cp1252".'


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into an `InputError`."""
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
    except Exception as error:  # On damaged bytes, each format's library fails in ways of its own.
        reason = str(error).partition("\n")[0][:100] or type(error).__name__
        raise InputError(f"{path} is damaged, cut off or of another format ({reason}). Save it again.") from error


def open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.name.lower().endswith(".gz") else path.open("rb")


def check_text(path: Path, text: str) -> None:
    """Refuse what decodes but is no text: UTF-16 without its mark, or a file that a crash filled with zeros."""
    if "\0" in text:
        raise InputError(f"{path} holds zero bytes, so it is damaged or in another encoding. {_ENCODING_ADVICE}")


def read_text(path: Path, encoding: str) -> str:
    """A text file, which may be gzipped, with every kind of line end as a newline, and accents composed."""
    with reading(path), open_bytes(path) as stream:
        content = stream.read(_FIRST_BLOCK)
        while len(content) >= _FIRST_BLOCK and (block := stream.read(len(content))):
            content += block
            check_memory(4 * len(content), f"reading {path}", "Use a binary format such as .npy")
        text = unicodedata.normalize("NFC", content.decode(encoding))
    check_text(path, text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_lines(path: Path, *, encoding: str = "utf-8-sig") -> list[str]:
    """A text file's lines that are not blank, without surrounding spaces."""
    return list(filter(None, map(str.strip, read_text(path, encoding).split("\n"))))


def line_blocks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    """Whole lines, each with its newline, about a megabyte at a time. Raises `ValueError` at an endless line."""
    while block := stream.read(_BLOCK_BYTES):
        rest = b"" if block.endswith(b"\n") else stream.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise ValueError("a line has no end")
        yield block + rest + b"\n" * (not (rest or block).endswith(b"\n"))
