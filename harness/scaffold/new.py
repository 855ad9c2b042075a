"""`harness new model`: writes a package with its test, or a network's file, which works without changes."""

import keyword
import re
import shutil
import sys
from importlib import resources
from pathlib import Path
from string import Template

from ..interface.faults import InputError
from ..interface.writing import write_atomically
from ..registry.discovery import Registry
from ..registry.sources import module_paths

_TEMPLATES = resources.files(__package__) / "templates" / "model"
# Under src/, since a folder beside the benchmarks file could be imported in place of the installed package.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    "src/$module/__init__.py": "model.py",
    "tests/test_$module.py": "test.py",
}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)*")
_LONGEST_NAME = 40


def new_network(name: str, library: str, parent: Path) -> tuple[Path, str]:
    """Write one file with a network in this `library`. Return it, and its table for the benchmarks file."""
    words = _words(name, "module")
    module, kind = "_".join(words), "".join(map(str.capitalize, words)) + "Network"
    if (file := parent / f"{module}.py").exists() or file.is_symlink() or (parent / module).is_dir():
        raise InputError(f"{file} or a folder {module} exists, and is never overwritten. Choose another name.")
    if keyword.iskeyword(module) or module in sys.stdlib_module_names or module == library or module_paths(module):
        raise InputError(f'Python already knows the name "{module}", and would not import {file}. Choose another name.')
    table = f'[models.{name}]\nplugin = "{library}"\nmodule = "{module}.{kind}"'
    template = Template((_TEMPLATES / f"{library}.py.template").read_text("utf-8"))
    with write_atomically(file) as stream:
        stream.write(template.substitute(name=name, Name=kind, table=table).encode())
    return file, table


def new_model(name: str, parent: Path) -> list[Path]:
    """Write the package into the folder `name`, which is new or empty, and return its files."""
    folder, words = parent / name, _words(name, "package")
    if folder.is_symlink() or (folder.exists() and not (folder.is_dir() and not any(folder.iterdir()))):
        raise InputError(f"{folder} already exists, and is never overwritten. Remove it, or choose another name.")
    module = "_".join(["harness", *words])
    if claims := Registry.of().claims("models").get(name):
        raise InputError(f'{claims[0].source.label} already has a model named "{name}". Choose another name.')
    if module_paths(module):
        raise InputError(f"its package would be {module}, which is already installed. Choose another name.")
    names = {
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "Name": "".join(map(str.capitalize, words)),
    }
    files = {folder / Template(path).substitute(names): template for path, template in _FILES.items()}
    try:
        for file, template in files.items():
            text = Template((_TEMPLATES / f"{template}.template").read_text("utf-8")).substitute(names)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8", newline="\n")
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # An incomplete package would block the next attempt.
        raise
    return list(files)


def _words(name: str, named: str) -> list[str]:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f'"{name}" cannot name a {named}. Start with a letter, and use up to {_LONGEST_NAME} letters and digits, '
            'with - or _ between words, as in "my-ridge".'
        )
    return re.split("[-_]", name.lower())
