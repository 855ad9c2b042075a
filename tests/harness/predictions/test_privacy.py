import io
import re

import pandas as pd

PLUGIN = """
import warnings
from pathlib import Path
import harness

class Telltale:
    def __init__(self, fails, file):
        self.fails = fails

    def fit(self, X, y):
        message = f"subject S7003 of Skin1 at Ssitea has {y.max()} in {Path.cwd() / 'cohort.csv'}"
        if self.fails:
            raise ValueError(message)
        warnings.warn(message)

    def predict(self, X):
        return X[:, 0]

@harness.hookimpl
def harness_models():
    return {"telltale": Telltale}
"""


def test_nothing_published_names_a_subject_a_group_a_value_or_a_local_path(study):
    folder = study.folder.as_posix()
    (study.folder / "out.txt").write_text("S7119")
    tables = f"""
        [models]
        krr = {{}}
        fails = {{ plugin = "telltale", fails = true, file = "{folder}/out.txt" }}
        warns = {{ plugin = "telltale", fails = false, file = "{folder}/out.txt" }}
        [benchmarks.b]
        targets = ["score", "illness"]
        groups = ["family", "site"]
        exclude = "{folder}/out.txt"
        where = {{ family = {sorted(set(study.table["family"]))} }}
        split = {{ column = "site" }}
        explain = "krr"
        sizes = [65]
        permutations = {{ count = 3, models = "krr" }}
    """
    study.write(tables, plugin=PLUGIN)
    study.file.write_text(study.file.read_text().replace('"cohort.', f'"{folder}/cohort.'))
    done = study.command("bench")
    assert done.exit_code == 1, done.output
    assert "S7003" in (study.results / "logs" / "b.fails.log").read_text()
    assert "subject" in study.models()["fails"]["reason"]
    values = [str(value)[:7].replace(".", r"\.") for value in study.table["score"].nlargest(4)]
    private = "|".join([r"\bS7\d\d\d\b", "Skin", "Ssite", study.folder.name, study.folder.parent.name, *values])
    for name, content in study.published().items():
        text = pd.read_parquet(io.BytesIO(content)).to_csv() if name.endswith("parquet") else content.decode()
        assert not re.findall(private, text), name
    for other in set(study.results.iterdir()) - {study.results / "leaderboard"}:
        assert (other / ".gitignore").read_text() == "*\n"


def test_identifiers_in_the_benchmarks_file_are_not_published(study):
    study.table["id"] = range(987001, 987121)
    study.save()
    tables = '[models.mean]\n[benchmarks.b]\ntargets = "score"\ngroups = "family"\n'
    tables += "where = { id.max = 987100, age.max = 77.5 }"
    study.write(tables, dataset='missing.family = ["Skin7"]').bench()
    published = study.published()["leaderboard.json"].decode()
    assert not re.findall(r"\b987100\b|Skin", published)
    assert '"max": 77.5' in published


def test_names_never_become_paths(study):
    study.write("""
        [models."../up"]
        plugin = "krr"
        [benchmarks."/a|<b>"]
        targets = "score"
        save = "../up"
    """).bench()
    (saved,) = study.folder.rglob("model.json")
    assert saved.parents[2] == study.results / "models"


def test_families_that_are_a_targets_classes_are_not_named(study):
    study.write('[models.krr]\n[benchmarks.b]\ntargets = ["family", "kind"]\nsplit = { folds = 3, match = "family" }')
    assert study.bench().predictions["observed_class"].str.startswith("Skin").any()
    published = study.published()
    assert not any(b"Skin" in content for content in published.values())
    assert b"classes: x, y, z" in published["index.html"]
    assert study.command("report", study.results).exit_code == 0
    assert study.published() == published
