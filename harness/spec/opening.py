"""Opens a benchmarks file, or the same tables from Python, together with its plugins."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..interface.faults import Fault, Faults, InputError
from ..interface.reporter import Reporter
from ..interface.validation import parse
from ..registry.code import drop_stale_bytecode
from ..registry.containment import preserve_streams, refuse_exit
from ..registry.discovery import Registry
from ..registry.sources import Project
from .keys import TopLevel
from .reading import Spec, parse_spec
from .text import expanded, read_toml


@contextlib.contextmanager
def open_file(file: Path, reporter: Reporter, plugins: Sequence[Path] = ()) -> Iterator[tuple[Spec, Faults]]:
    """As `open_tables`, in the file's folder. The faults that the block raises name the file."""
    try:
        with open_tables(read_toml(file), file.absolute().parent, reporter, plugins) as opened:
            yield opened
    except InputError as error:
        named = (
            fault if fault.key.startswith("--") else Fault(f"{file.name or file}: {fault}") for fault in error.faults
        )
        raise InputError(*named) from error


@contextlib.contextmanager
def open_tables(
    written: Mapping[str, Any], folder: Path, reporter: Reporter, plugins: Sequence[Path] = ()
) -> Iterator[tuple[Spec, Faults]]:
    """The spec and its faults so far. The block runs in `folder`, with the local plugins and `plugins` loaded."""
    faults, folder = Faults(), folder.resolve()
    if (top := parse(TopLevel, written, faults)) is None:
        faults.raise_any()
    assert top is not None
    files = []
    for name in top.plugins:
        with faults.at("plugins"):
            if not (file := (folder / expanded(name)).resolve()).is_file():
                raise InputError(f'no file "{name}". Paths are relative to the benchmarks file.')
            files.append(file)
    project = Project(folder, tuple(dict.fromkeys([*files, *(plugin.resolve() for plugin in plugins)])))
    with project.entered(), preserve_streams(), refuse_exit():
        drop_stale_bytecode(project.import_path if project.files else ())
        with preserve_streams():
            registry = Registry.of(project)
            spec = parse_spec(top, written, project, registry, faults)
        for source, why in registry.broken.items():
            reporter.warn(f"The plugin {source.label} failed to load: {why}")
        yield spec, faults
