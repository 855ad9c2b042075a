"""Finds the code and the files that some plugins use, before they are run."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from .code import CodeDependencies
from .discovery import Plugin
from .session_code import SessionCode, option_values
from .sources import Project, installed_sources, module_paths


def used_code(plugins: Sequence[Plugin], made: Sequence[object], project: Project) -> CodeDependencies:
    """Collect the code of the plugins and of the objects they `made`, and what their options name."""
    sources = list(dict.fromkeys(plugin.source for plugin in plugins))
    files = tuple(source.file for source in sources if source.file)
    modules = [name for source in sources for name in (source.entry_point.partition(":")[0], *source.modules)]
    modules += [getattr(one, "__module__", "") or "" for one in (*(one.factory for one in plugins), *map(type, made))]
    values = list(option_values([plugin.options for plugin in plugins]))
    texts = {value for value in values if isinstance(value, str)}
    given = list(dict.fromkeys(value.fingerprint for value in values if isinstance(value, SessionCode)))
    if any(
        name.startswith("harness.estimators") for some in (modules, *(one.modules for one in given)) for name in some
    ):
        # It may run any installed model.
        modules += [source.entry_point.partition(":")[0] for source in installed_sources()]
    inputs = {file for text in texts for file in _named_files(text, project.folder)}
    modules += [text.replace(":", ".") for text in texts - inputs if "." in text or ":" in text]
    within_objects = [*(source.texts for source in sources), *(one.texts for one in given)]
    inputs |= {text for some in within_objects for text in some if os.path.isfile(text)}  # noqa: PTH113  It never raises.
    tops = {module.partition(".")[0] for module in modules} - {"harness", "__main__", *sys.stdlib_module_names}
    packages = tuple(sorted(top for top in tops if top.isidentifier() and set(module_paths(top)) - set(files)))
    within = {module for module in modules if module.partition(".")[0] in packages}
    objects = (*(source.fingerprint for source in sources if source.fingerprint), *(one.digest for one in given))
    imports = tuple(sorted({module.partition(".")[0] for one in given for module in one.modules}))
    return CodeDependencies(packages, files, tuple(sorted(inputs)), tuple(sorted(within)), objects, imports)


def _named_files(text: str, project: Path) -> list[str]:
    """Return the files that a text names as a path, a pattern or a folder. A folder around the project is skipped."""
    try:
        if re.search(r"[*{]", text) and re.search(r"/|\.\w", text):
            found = glob.glob(re.sub(r"\{\w*\}", "*", text), recursive=True)  # noqa: PTH207  It may be absolute.
            return [file for file in found if Path(file).is_file()]
        if (path := Path(text)).is_dir() and not project.is_relative_to(path.resolve()):
            return [str(file) for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
        return [text] if path.is_file() else []
    except OSError:
        return []
