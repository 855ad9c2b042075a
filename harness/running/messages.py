"""What passes through the pipes between the main process and a worker. Each message starts with its length."""

from typing import IO

_LENGTH_BYTES = 8


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Raises `EOFError` where the other process has ended."""
    return _read(pipe, int.from_bytes(_read(pipe, _LENGTH_BYTES)))


def _read(pipe: IO[bytes], count: int) -> bytes:
    if len(content := pipe.read(count)) < count:
        raise EOFError
    return content
