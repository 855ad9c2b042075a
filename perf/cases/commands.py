"""Each command, from start to exit."""

import contextlib
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from ..inputs.cohorts import NESTED, bench, write_cohort
from ..measure import Case, Setting, Timed, time_command

PROJECT = Path(__file__).parents[2]


def _write_abide(setting: Setting) -> Path:
    text = (
        (PROJECT / "examples" / "abide.toml").read_text().replace("${ABIDE_DIR}", (setting.data / "abide").as_posix())
    )
    file = setting.folder / "benchmarks.toml"
    file.write_text(text + ('where = { SITE_ID = "NYU" }\n' if setting.small else ""))
    return file


def _run_abide(more: str, setting: Setting) -> None:
    file = _write_abide(setting)
    file.write_text(file.read_text() + more)
    time_command("bench", file)


def _command(line: str, setting: Setting) -> Timed:
    """In the line, `FILE` and `OUT` stand for the benchmarks file and its results."""
    places = {"FILE": setting.folder / "benchmarks.toml", "OUT": setting.folder / "results"}
    places["MODEL"] = places["OUT"] / "models" / "abide" / "krr"
    return Timed(time_command(*(places.get(word, word) for word in line.split())))


def _from_python(setting: Setting) -> Timed:
    start = time.perf_counter()
    import harness

    scores = harness.bench(setting.folder / "benchmarks.toml", fresh=True).scores
    return Timed(time.perf_counter() - start, scores)


def _run_large(setting: Setting) -> None:
    write_cohort("hcp", setting, preset="hcp")
    bench("hcp", NESTED, setting, "[models.krr]\n[models.mean]")


def _scaffold(line: str, setting: Setting) -> Timed:
    with tempfile.TemporaryDirectory(dir=setting.folder) as empty, contextlib.chdir(empty):
        return _command(line, setting)


def _default(setting: Setting) -> Timed:
    shutil.copy(PROJECT / "benchmarks.toml", setting.folder)
    return _command("bench FILE --fresh" + " --model krr" * setting.small, setting)


def _on_abide(name: str, target: str, line: str, more: str = "") -> Case:
    return Case(name, target, partial(_command, line), prepare=partial(_run_abide, more), needs_data=True)


CASES = [
    Case("--help", "under 1 s", partial(_command, "--help"), rounds=5),
    Case("plugins", "under 1 s", partial(_command, "plugins"), rounds=5),
    _on_abide("bench, ABIDE, KRR, 10 folds, 3 targets", "under 6 s", "bench FILE --fresh"),
    Case("the same through harness.bench", "under 6 s", _from_python, prepare=_write_abide, needs_data=True),
    _on_abide("bench, ABIDE, all cached", "under 2 s", "bench FILE"),
    _on_abide("check, ABIDE", "", "check FILE"),
    _on_abide("report, ABIDE", "", "report OUT"),
    _on_abide("diff, ABIDE", "", "diff OUT OUT"),
    _on_abide("clean, ABIDE", "", "clean FILE"),
    _on_abide("predict, ABIDE", "", "predict MODEL FILE", 'save = "krr"'),
    *(
        Case(f"{name}, HCP-size, KRR and mean", "", side, prepare=_run_large)
        for name, side in {
            "bench": partial(_command, "bench FILE --fresh"),
            "harness.bench": _from_python,
            "bench, all cached": partial(_command, "bench FILE"),
            "check": partial(_command, "check FILE"),
            "report": partial(_command, "report OUT"),
            "diff": partial(_command, "diff OUT OUT"),
            "clean": partial(_command, "clean FILE"),
        }.items()
    ),
    Case("init", "", partial(_scaffold, "init")),
    Case("new model", "", partial(_scaffold, "new model mine")),
    Case("verify krr", "", partial(_command, "verify krr")),
    Case("bench, the default benchmarks.toml", "under 180 s", _default, rounds=1),
]
