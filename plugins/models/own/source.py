"""Finds the class or function that `module` names. Only a worker imports it, since that imports its library too."""

import ast
import contextlib
import pkgutil
import symtable
import traceback
from collections.abc import Callable, Iterator
from importlib import util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import harness
from harness import InputError, suggest

_FORM = 'expected a file without ".py", a dot and a class, such as "network.Net" for the class Net in network.py'
_LONGEST_REASON = 400


def check_path(path: str) -> list[str] | None:
    """Refuse a `path` that leads nowhere, without running any code.

    Returns the parameters of the class or function, or None where only running the code would tell.
    """
    parts = path.replace(":", ".").split(".")
    if len(parts) < 2 or not all(map(str.isidentifier, parts)) or "py" in parts[1:]:
        raise InputError(f'{_FORM}, and got "{path}".', key="module")
    found, (name, *inner) = _deepest_module(parts)
    if found.origin is None and found.submodule_search_locations:
        raise InputError(f'the folder "{found.name}" has no file {name}.py. Correct the name.', key="module")
    if not (found.origin or "").endswith(".py"):
        return None
    file = Path(found.origin or "")
    try:
        text = util.decode_source(file.read_bytes())
        tree, symbols = ast.parse(text), symtable.symtable(text, file.name, "exec").get_symbols()
    except (OSError, SyntaxError, ValueError):  # The fit reports it, so that only this model fails.
        return None
    names = [one.get_name() for one in symbols]
    is_open = {"__getattr__", "globals"} & set(names) or any(
        isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree)
    )
    if name not in names and not is_open:
        defined = [node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        raise InputError(f'{file} has no "{name}". {suggest(name, defined)}', key="module")
    return None if inner else _parameters(tree, name)


def load(module: str | Callable[..., Any]) -> Callable[..., Any]:
    if not isinstance(module, str):
        return module
    with explained(f'"{module}" cannot be imported', "Correct that file, or install what it imports."):
        found: Callable[..., Any] = pkgutil.resolve_name(module if ":" in module else _with_colon(module))
    return found


@contextlib.contextmanager
def explained(what: str, advice: str) -> Iterator[None]:
    """Turn an error of the user's code into a message with its last line of that code, and advice."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [one for one in frames if _is_users(Path(one.filename))]
        place = f" in {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        reason = " ".join(str(error).replace("\x1b[1m", "").replace("\x1b[0m", "").split())[:_LONGEST_REASON]
        raise InputError(f"{what} ({type(error).__name__}{place}: {reason}). {advice}") from error


def _is_users(file: Path) -> bool:
    ours = Path(__file__).parents[2], Path(harness.__file__).parent, Path(contextlib.__file__).parent
    return file.is_file() and "site-packages" not in file.parts and not any(map(file.is_relative_to, ours))


def _with_colon(path: str) -> str:
    """Without a colon, `resolve_name` takes a submodule that fails to import for a missing attribute."""
    found, rest = _deepest_module(path.split("."))
    return f"{found.name}:{'.'.join(rest)}"


def _deepest_module(parts: list[str]) -> tuple[ModuleSpec, list[str]]:
    """The last module in a dotted path, and the names after it."""
    found, rest = None, parts[1:]
    with contextlib.suppress(ImportError, ValueError):
        found = util.find_spec(parts[0])
    if found is None:
        raise InputError(
            f'there is no {parts[0]}.py beside the benchmarks file, and no installed package "{parts[0]}". '
            "Correct the name, or install the package.",
            key="module",
        )
    while len(rest) > 1 and (folders := list(found.submodule_search_locations or ())):
        # The short name is enough to find it, and the full name would need its parent to be imported.
        if (inner := PathFinder.find_spec(rest[0], folders)) is None:
            break
        paths = (
            [str(Path(folder, rest[0])) for folder in folders] if inner.submodule_search_locations is not None else None
        )
        found, rest = ModuleSpec(f"{found.name}.{rest[0]}", None, origin=inner.origin), rest[1:]
        found.submodule_search_locations = paths
    return found, rest


def _parameters(tree: ast.Module, name: str) -> list[str] | None:
    """Only a name that the file binds once, with no decorator, is sure to have the parameters that are written."""
    bound = [node for node in ast.walk(tree) if name in (getattr(node, "name", ""), getattr(node, "asname", ""))]
    assigned = any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store) for node in ast.walk(tree)
    )
    match bound if not assigned and bound and bound[0] in tree.body else []:
        case [ast.FunctionDef(args=found, decorator_list=[])] if not found.kwarg:
            return [one.arg for one in (*found.args, *found.kwonlyargs)]
        case [ast.ClassDef(body=body, decorator_list=[], keywords=[])]:
            for node in body:
                match node:
                    case ast.FunctionDef(name="__init__", args=found, decorator_list=[]) if not found.kwarg:
                        return [one.arg for one in (*found.args[1:], *found.kwonlyargs)]
    return None
