"""Where a plugin comes from, and how to import it."""

import contextlib
import importlib.util
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from ..interface.digests import digest


@dataclass(frozen=True)
class PluginSource:
    """An entry point, a local file, or an object from a Python session."""

    label: str
    """The name that messages show. It holds no local path."""
    entry_point: str = ""
    file: Path | None = None
    fingerprint: str = ""
    """A hash of an object's code and values."""
    modules: tuple[str, ...] = ()
    """The modules that an object's code refers to."""
    texts: tuple[str, ...] = ()
    """The short texts in an object and its code, any of which may name a file that it reads."""

    @property
    def package(self) -> str:
        """The top-level module of an entry point."""
        return self.entry_point.partition(":")[0].partition(".")[0].strip()

    def load(self) -> object:
        if self.file is None:
            return EntryPoint("", self.entry_point, "harness").load()
        name = self.file.stem
        if not name.isidentifier() or module_paths(name) != [self.file]:
            name = f"_harness_local_{digest(str(self.file))[:8]}"
        loader = SourceFileLoader(name, str(self.file))
        spec = importlib.util.spec_from_file_location(name, self.file, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # Compiled from the source, since bytecode can miss an edit made within a second of the last.
            exec(compile(self.file.read_bytes(), self.file, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            sys.modules.pop(name, None)  # Otherwise another plugin could import the half-loaded module.
            raise
        return module


def module_paths(name: str) -> list[Path]:
    """Return the file or folders of a top-level module, without importing it."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    paths = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(path) for path in paths if path and Path(path).exists()]


def installed_sources() -> list[PluginSource]:
    found = {
        point.value: PluginSource(f"{point.dist.name} ({point.value})" if point.dist else point.value, point.value)
        for point in entry_points(group="harness")
    }
    return [found[value] for value in sorted(found)]


@dataclass(frozen=True)
class Project:
    """The folder of the benchmarks file, and its local plugin files."""

    folder: Path
    files: tuple[Path, ...] = ()

    @property
    def sources(self) -> list[PluginSource]:
        """The local plugin files. Each is labelled by its name, and also by its folder if two have the same name."""
        counts = Counter(file.name for file in self.files)
        return [
            PluginSource(file.name if counts[file.name] == 1 else f"{file.parent.name}/{file.name}", file=file)
            for file in self.files
        ]

    @property
    def import_path(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([*(file.parent for file in self.files), self.folder]))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Work in the project's folder, with its modules importable. Restore the caller's session afterwards."""
        before, search = dict(sys.modules), list(sys.path)
        # These come last, so that a file named like a library does not replace it.
        sys.path += map(str, self.import_path)
        importlib.invalidate_caches()
        try:
            with contextlib.chdir(self.folder):
                yield
        finally:
            sys.path[:] = search
            # Unload the local modules, so that the next run sees any edits.
            for name in _local_modules(sys.modules.keys() - before.keys(), set(before), self.import_path):
                del sys.modules[name]
            # Loading a plugin file replaces the module that the caller may have imported from it.
            sys.modules.update({file.stem: before[file.stem] for file in self.files if file.stem in before})


def _local_modules(names: Collection[str], before: set[str], folders: tuple[Path, ...]) -> list[str]:
    tops = {name.partition(".")[0] for name in names} - before
    local = set()
    for top in tops:
        module = sys.modules.get(top)
        paths = [*getattr(module, "__path__", ()), getattr(module, "__file__", None)]
        if any(isinstance(path, str) and Path(path).parent in folders for path in paths):
            local.add(top)
    return [name for name in names if name.partition(".")[0] in local]
