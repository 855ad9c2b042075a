"""Loads the templates, and gives them the functions that they call."""

import contextlib
import functools
import pickle
from importlib import metadata

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from .. import methods
from ..answers import QUESTIONS
from ..figures import COLUMN
from ..figures.scores import scores_figure
from ..figures.style import CONFIG, IN_THE_DARK
from ..numbers import counted, joined
from ..outline import describe_patterns, target_words
from ..subgroup_summary import P_MEANS
from . import answer_tables, detail_tables, first_screen, pattern_tables, score_tables, terms
from .runtime import user_cache


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling the templates takes longer than filling them. A cache that cannot be used costs only that time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


@functools.cache
def templates() -> Environment:
    found = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_CompiledTemplates(str(user_cache()), f"jinja-{metadata.version('jinja2')}-%s.cache"),
    )
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    modules = answer_tables, detail_tables, first_screen, methods, pattern_tables, score_tables, terms
    found.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    found.globals.update(
        CONFIG=CONFIG,
        IN_THE_DARK=IN_THE_DARK,
        P_MEANS=P_MEANS,
        QUESTIONS=QUESTIONS,
        counted=counted,
        describe_patterns=describe_patterns,
        joined=joined,
        scores_figure=functools.partial(scores_figure, width=COLUMN),
        target_words=target_words,
    )
    return found
