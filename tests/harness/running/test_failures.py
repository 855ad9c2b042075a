"""A model fails alone."""

import pytest

PLUGIN = """
import ctypes, os, signal, sys, time
from pathlib import Path
import numpy as np
import harness

class Faulty:
    def __init__(self, fault):
        self.fault = fault

    def fit(self, X, y):
        print("chatter")
        if Path("mended").exists():
            self.fault = None
        if self.fault == "raises" or (self.fault == "once" and len(X) == 72):
            raise ValueError("no luck")
        actions = {
            "exits": lambda: sys.exit(3),
            "quits": lambda: os._exit(4),
            "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
            "crashes": lambda: ctypes.string_at(0),
            "hangs": lambda: time.sleep(600),
        }
        actions.get(self.fault, int)()

    def predict(self, X):
        return {"nan": X[:, 0] * np.nan, "shape": X[1:, 0]}.get(self.fault, X[:, 0])

@harness.hookimpl
def harness_models():
    return {"faulty": Faulty}
"""
REASONS = {
    "raises": "ValueError: no luck",
    "exits": "SystemExit",
    "quits": "exited with status 4",
    "killed": "SIGKILL",
    "crashes": "SIGSEGV",
    "hangs": "passed its timeout of 2 s",
    "nan": "NaN",
    "shape": "wrong shape",
}


def _table(fault):
    return f'[models.{fault}]\nplugin = "faulty"\nfault = "{fault}"\n' + "timeout = 2\n" * (fault == "hangs")


def test_each_kind_of_failure_is_shown_logged_and_tried_again(study, two_cores):
    tables = "[models.mean]\n" + "".join(map(_table, REASONS)) + '[benchmarks.b]\ntargets = "score"\nsplit.test = 30'
    done = study.write(tables + "\nseeds = 1", plugin=PLUGIN).command("bench")
    assert done.exit_code == 1
    assert "Traceback" not in done.output
    assert "chatter" not in done.output
    models, page = study.models(), study.published()["index.html"].decode()
    assert models["mean"]["status"] == "done"
    for fault, reason in REASONS.items():
        assert models[fault]["status"] == "failed"
        assert reason in models[fault]["reason"]
        assert reason in page
    for fault in ("raises", "hangs"):
        assert 'local.py", line' in (study.results / "logs" / f"b.{fault}.log").read_text()

    (study.folder / "mended").touch()
    results = study.bench()
    assert (results.fits_run, results.fits_cached, results.failures) == (len(REASONS), 1, ())
    assert not list((study.results / "logs").glob("*.log"))


def test_a_model_with_a_failed_fold_gets_no_score_and_a_failed_baseline_no_verdicts(study):
    study.table["fold"] = study.table["fold"].clip(upper=3)
    study.save()
    study.write(
        _table("once") + '[models.mean]\n[benchmarks.b]\ntargets = "score"\nsplit.column = "fold"', plugin=PLUGIN
    )
    with pytest.warns(UserWarning, match="once failed in b"):
        results = study.bench()
    assert results.fits_run == 8
    assert set(results.scores["model"]) == set(results.predictions["model"]) == {"mean"}
    assert results.comparisons.empty


def test_importing_a_models_library_counts_toward_neither_its_timeout_nor_its_time(study):
    (study.folder / "heavy.py").write_text(
        "import time\ntime.sleep(1)\nclass Quick:\n def fit(self, X, y): ...\n def predict(self, X): return X[:, 0]"
    )
    model = '[models.quick]\nplugin = "sklearn"\nestimator = "heavy.Quick"\ntimeout = 0.8\n'
    assert not study.write(f'[models.mean]\n{model}[benchmarks.b]\ntargets = "score"\nsplit.test = 30').bench().failures
    assert study.models()["quick"]["seconds"] < 0.8
