"""Notes the local code that a worker loads, by whatever means, and whether it has been edited since."""

import contextlib
import importlib.util
import json
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..interface.paths import relative_path
from ..interface.writing import write_atomically
from ..registry.code import CodeDependencies, drop_bytecode_if_stale, is_local, module_digest

_JOURNAL = ".modules"


class NeedsNewProcess(Exception):
    """What the worker has loaded for earlier fits does not suit this one."""


class LoadedCode:
    """Python loads a module once, and a later use of it leaves no trace. So all that is loaded counts for each later
    fit, and a worker that has loaded local code for one plugin serves no other but the built-in ones.
    """

    def __init__(self) -> None:
        self._project = Path()
        self._digests: dict[str, str] = {}
        self._seen: set[str] = set()
        self._plugin: object = None
        self._owners: set[object] = set()
        self._listening = False
        self._reading: set[int] = set()
        """The threads that are reading code for its digest, which does not load it."""
        self._journal: Path | None = None

    @property
    def digests(self) -> dict[str, str]:
        """Of the modules and packages that the present model may use, as they were when they were loaded."""
        return dict(self._digests) if self._plugin else {}

    @contextlib.contextmanager
    def serving(self, code: CodeDependencies) -> Iterator[None]:
        """Run all of a model's code within this."""
        self._plugin = None if code.is_built_in else (code.packages, code.files)
        if self._plugin and not self._listening:
            self._project, self._listening = Path.cwd(), True
            sys.addaudithook(self._hear)
        try:
            yield
        finally:
            self._plugin = None

    def check_unshared(self) -> None:
        if self._plugin and self._owners - {self._plugin}:
            raise NeedsNewProcess

    @contextlib.contextmanager
    def guarding(self, checkpoint: Path) -> Iterator[None]:
        """Keep a list of the code beside the checkpoint, so that no fit is resumed from the work of other code."""
        journal = checkpoint.with_suffix(_JOURNAL)
        if journal.exists():
            self._resume(checkpoint, journal)
        self._journal = journal if self._plugin else None
        try:
            self._write_journal()
            yield
        finally:
            self._journal = None

    def discard(self, checkpoint: Path) -> None:
        checkpoint.unlink(missing_ok=True)
        checkpoint.with_suffix(_JOURNAL).unlink(missing_ok=True)

    def _resume(self, checkpoint: Path, journal: Path) -> None:
        try:
            with self._unheard():
                earlier = json.loads(journal.read_bytes())
                unchanged = LocalCode(self._project).is_unchanged(earlier)
        except (ValueError, AttributeError):  # It is damaged.
            unchanged = False
        if unchanged:
            self._digests = earlier | self._digests
            self._owners.add(self._plugin)
        else:
            self.discard(checkpoint)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if isinstance(path, str | os.PathLike) and (name := str(path)).endswith((".py", ".pyc")):
                if flags & (os.O_WRONLY | os.O_RDWR):
                    # Code that a library generates, as TensorFlow does, follows from code that counts already.
                    self._seen.add(os.path.abspath(name))  # noqa: PTH100
                else:
                    self._note(name)
        elif event == "exec":
            self._note(getattr(arguments[0], "co_filename", "<"))
        elif event == "import" and arguments[1]:  # A compiled module.
            self._note(arguments[1])

    def _note(self, name: str) -> None:
        if not self._plugin or name.startswith("<") or threading.get_ident() in self._reading:
            return
        if name.endswith(".pyc"):
            with contextlib.suppress(ValueError):
                name = importlib.util.source_from_cache(name)
        # Links are not resolved, so that one that is pointed elsewhere counts as an edit.
        if (name := os.path.abspath(name)) not in self._seen and (file := Path(name)).is_file():  # noqa: PTH100
            self._seen.add(name)
            with self._unheard():
                if is_local(file):
                    drop_bytecode_if_stale(file)
                    place = file.parent if file.name == "__init__.py" else file
                    self._digests[self._relative(place)] = module_digest(place)
                    self._owners.add(self._plugin)
                    self._write_journal()

    @contextlib.contextmanager
    def _unheard(self) -> Iterator[None]:
        self._reading.add(threading.get_ident())
        try:
            yield
        finally:
            self._reading.discard(threading.get_ident())

    def _relative(self, place: Path) -> str:
        """So that a copy of the project is judged by its own files."""
        return relative_path(place, self._project)

    def _write_journal(self) -> None:
        if self._journal and self._digests:
            with write_atomically(self._journal) as stream:
                stream.write(json.dumps(self.digests).encode())


class LocalCode:
    """The local code as it is now. Each file is read once."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._digests: dict[str, str] = {}

    def is_unchanged(self, digests: Mapping[str, str]) -> bool:
        for name in digests.keys() - self._digests.keys():
            self._digests[name] = module_digest(self._project / name)
        return digests.items() <= self._digests.items()
