"""Fingerprints the code that a fit uses, so that a cached fit is never reused after an edit."""

import contextlib
import importlib.metadata
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..interface.digests import digest, file_digest
from .sources import installed_sources, module_paths

NUMERICAL = ("numpy", "scipy", "scikit-learn", "keras", "tensorflow", "jax", "jaxlib")
_KNOWN = {"harness", "sklearn", *NUMERICAL, *sys.stdlib_module_names}
_AFTER_PREDICTIONS = {"predictions", "scoring", "leaderboard", "manuscript", "cli", "scaffold", "verification"}
_READERS = "tables"
BUILT_IN = "harness_plugins"
_INSTALLED = {"site-packages", "dist-packages"}
_CORE = Path(__file__).parents[1]

_IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)
_ESTIMATOR = re.compile(r"\bharness\.estimator\b|\.estimator\(|\bharness import (?:\([^)]*|.*)\bestimator\b")
_RELATIVE_IMPORT = re.compile(r"^[ \t]*from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@dataclass(frozen=True)
class CodeDependencies:
    """The code and files that a model depends on."""

    packages: tuple[str, ...] = ()
    """The names of top-level packages. Every file in them is part of the fingerprint."""
    files: tuple[Path, ...] = ()
    """Local plugin files."""
    inputs: tuple[str, ...] = ()
    """The files that the model's options name."""
    modules: tuple[str, ...] = ()
    """The full names of the modules that define the model's plugins and the objects that they make."""
    objects: tuple[str, ...] = ()
    """The fingerprints of objects from a Python session."""
    imports: tuple[str, ...] = ()
    """The top-level modules that classes and functions among the options refer to."""

    @property
    def is_built_in(self) -> bool:
        """Whether all the code belongs to the harness or a numerical library, so that it loads no local code."""
        return not (self.files or self.objects) and set(self.packages) <= {BUILT_IN, *_KNOWN}

    def libraries(self) -> set[str]:
        """Return the installed packages that this code is part of, or imports by name. Built-in plugins name theirs."""
        packages = set(self.packages) - {BUILT_IN}
        plugins = {source.package for source in installed_sources()} if packages else set()
        own = [file for name in packages & plugins for place in module_paths(name) for file in _files(place)]
        names = (packages | _imports([*self.files, *own])) - {"harness", BUILT_IN, *sys.stdlib_module_names}
        installed = (name for name in names if name in plugins or not all(map(is_local, module_paths(name))))
        found = map(_distribution, installed)
        return {distribution.name for distribution in found if distribution}

    def fingerprint(self) -> str:
        """Return a hash of this code and of all that it imports with import statements.

        A local module is hashed by its content, and an installed one by its release. Modules that are imported in other
        ways are known only after a fit has run.
        """
        found = {(name, file_digest(Path(name))) for name in self.inputs}
        waiting = [(file.name, file) for file in self.files]
        waiting += [(name, place) for name in self.packages for place in module_paths(name)]
        seen = _KNOWN | (set(self.packages) - {BUILT_IN})

        def follow(imports: set[str]) -> None:
            for imported in imports - seen:
                seen.add(imported)
                for other in module_paths(imported):
                    if other.parent.name in _INSTALLED and (release := _release_digest(imported)):
                        found.add((imported, release))
                    else:
                        waiting.append((imported, other))

        follow(set(self.imports))
        while waiting:
            name, place = waiting.pop()
            # The built-in plugins share one package. All of it is hashed only if other code imports it.
            files = (
                _built_in_files(place, self.modules) if name == BUILT_IN and name not in seen else list(_files(place))
            )
            found.add((f"{name}/{place.name}", _content_digest(place, files)))
            follow(set() if name in _KNOWN else _imports(files))
        # The cache key already covers the data that was read, so the readers matter only if a model may call them.
        unused = _AFTER_PREDICTIONS | ({_READERS} if self.is_built_in else set())
        parts = sorted(part for part in _CORE.glob("[!.]*") if part.name not in {*unused, "__pycache__"})
        core = [file for part in parts for file in _files(part)]
        return digest(sorted(found), self.objects, _content_digest(_CORE, core), library_versions())


def is_local(file: Path) -> bool:
    """Whether a file is neither installed, nor part of Python, the harness or a numerical library."""
    return _INSTALLED.isdisjoint(file.parts) and not any(map(file.is_relative_to, _library_folders()))


def module_digest(place: Path) -> str:
    """Return a hash of a module's file, or of all the files in a package's folder."""
    return _content_digest(place, _files(place))


def drop_stale_bytecode(folders: Iterable[Path]) -> None:
    """Delete outdated bytecode of the modules and packages in `folders`. Call it before importing local plugins."""
    for folder in folders:
        packaged = (file for marker in folder.glob("*/__init__.py") for file in marker.parent.rglob("*.py"))
        for file in (*folder.glob("*.py"), *packaged):
            drop_bytecode_if_stale(file)


def drop_bytecode_if_stale(file: Path) -> None:
    """Delete outdated bytecode. Python compares only size and whole seconds, so it could run the old code."""
    bytecode = Path(importlib.util.cache_from_source(str(file)))
    with contextlib.suppress(OSError):
        # On Windows, st_ctime is when the file was created.
        if bytecode.stat().st_mtime_ns <= max(file.stat().st_ctime_ns, file.stat().st_mtime_ns):
            bytecode.unlink()


@cache
def library_versions() -> dict[str, str]:
    return installed_versions(NUMERICAL)


def installed_versions(names: Iterable[str]) -> dict[str, str]:
    """Return the version of Python, and of each of these packages that is installed."""
    versions = {"python": ".".join(map(str, sys.version_info[:2]))}
    for name in dict.fromkeys(names):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _files(place: Path) -> Iterator[Path]:
    """Yield a package's files. A folder without `__init__.py` may be full of data, so only its modules are used."""
    if place.is_file():
        yield place
        return
    whole = (place / "__init__.py").exists()
    for folder, subfolders, names in os.walk(place):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__" and not name.startswith("."))
        kept = (name for name in names if not name.startswith(".") and (whole or name.endswith(".py")))
        yield from (Path(folder, name) for name in sorted(kept))


def _content_digest(place: Path, files: Iterable[Path]) -> str:
    parts = []
    for file in files:
        # An editor's temporary file may be gone by now.
        with contextlib.suppress(FileNotFoundError):
            parts.append((str(file).removeprefix(str(place)), file_digest(file)))
            if file.suffix == ".py":
                drop_bytecode_if_stale(file)
    return digest(parts)


def _imports(files: Iterable[Path]) -> set[str]:
    """Return the top-level names that the files import. A use of `harness.estimator` may import any plugin."""
    names: set[str] = set()
    for text in (file.read_text("utf-8", "replace") for file in files if file.suffix == ".py"):
        for single, several in _IMPORT.findall(text.replace("\\\n", " ")):
            names.update(re.findall(r"(?:^|,)\s*(\w+)", single or several))
        if _ESTIMATOR.search(text):
            names.update(source.package for source in installed_sources())
    return names


def _built_in_files(package: Path, modules: Iterable[str]) -> list[Path]:
    """Return the files of these built-in modules, all that they import from the package, and data files beside them."""
    waiting = [package.joinpath(*name.split(".")[1:]) for name in modules if name.partition(".")[0] == BUILT_IN]
    seen, files = {package.parent}, []
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        if (file := module / "__init__.py" if module.is_dir() else module.with_suffix(".py")).is_file():
            files.append(file)
            waiting.append(module.parent)
            for dots, dotted, names in _RELATIVE_IMPORT.findall(file.read_text("utf-8")):
                source = file.parents[len(dots) - 1].joinpath(*dotted.split("."))
                waiting += [source, *(source / name for name in re.findall(r"\w+", names) if source.is_dir())]
    beside = (file for folder in {file.parent for file in files} for file in folder.glob("[!.]*.*"))
    return sorted([*files, *(file for file in beside if file.suffix != ".py" and file.is_file())])


@cache
def _library_folders() -> list[Path]:
    libraries = (place for name in (BUILT_IN, "sklearn", *NUMERICAL) for place in module_paths(name))
    return [_CORE, Path(sysconfig.get_path("stdlib")), *libraries]


def _distribution(module: str) -> importlib.metadata.Distribution | None:
    """Return the installed package that has this top-level module."""
    try:
        return importlib.metadata.distribution("scikit-learn" if module == "sklearn" else module)
    except importlib.metadata.PackageNotFoundError:
        owners = importlib.metadata.packages_distributions().get(module)
        return importlib.metadata.distribution(min(owners)) if owners else None


def _release_digest(name: str) -> str | None:
    """Hash what the installer recorded. That changes when other code is installed under the same version."""
    if (distribution := _distribution(name)) is None:
        return None
    record = (distribution.read_text("RECORD") or "").splitlines()
    own = sorted(line for line in record if line.startswith((f"{name}/", f"{name}.")) and ".pyc," not in line)
    return digest(distribution.version, "\n".join(own).encode())
