"""Every number of the results and the tables is the one in the leaderboard's CSV files, for the row that it names."""

import json
import re

import pandas as pd
import pytest

NUMBER = r"[+−]?\d[\d,]*(?:\.\d+)?"
MODEL = r"krr\[first\]|krr\[second\]|mean|added|tuned"
TARGET = r"score_\d|the mean over 2 targets"
INTERVAL = rf"95% CI (?P<low>{NUMBER}) to (?P<high>{NUMBER})"
POINTER = r"(Table|Figure)s? \d+(( to | and )\d+)?"
SYMBOLS = {"r": "r", "MAE": "mae", "COD": "cod", "bias": "bias"}


def agrees(written, value):
    """Whether `value` rounds to what is written, or lies below a bound."""
    digits = written.replace("−", "-").replace(",", "").lstrip("=< ")
    if written.startswith("<"):
        return value < float(digits)
    return abs(float(digits) - value) <= 0.5001 * 10 ** -len(digits.partition(".")[2])


def rows(folder, name, **keys):
    frame = pd.read_csv(folder / "leaderboard" / f"{name}.csv")
    return frame[(frame[list(keys)] == pd.Series(keys)).all(axis=1)]


def row(folder, name, **keys):
    [(_, found)] = rows(folder, name, **keys).iterrows()
    return found


def results_text(folder, benchmark):
    text = (folder / "manuscript" / "results.md").read_text("utf-8").replace("\\", "").replace("&lt;", "<")
    return text.split(f"## Benchmark {benchmark}\n")[1].split("\n## ")[0]


class Reader:
    """Checks each claim that it recognises, and crosses it out."""

    def __init__(self, folder, benchmark, target):
        self.text, self.folder, self.benchmark = results_text(folder, benchmark), folder, benchmark
        self.keys = {"benchmark": benchmark, "target": target, "metric": "r"}

    def claims(self, pattern):
        found = list(re.finditer(pattern, self.text))
        self.text = re.sub(pattern, "", self.text)
        return found

    def check(self, claim, expected):
        for name, written in claim.groupdict().items():
            if name in expected and re.search(r"^[=<]? ?[+−\d]", written):
                assert agrees(written, expected[name]), (claim[0], name, expected[name])

    def scores_and_tests(self):
        folder, keys = self.folder, self.keys
        for claim in self.claims(
            rf"(?P<model>{MODEL})(?: ranked first, with|, reached) r = (?P<value>{NUMBER}) \({INTERVAL}"
        ):
            self.check(claim, row(folder, "scores", model=claim["model"], **keys))
            assert "first" not in claim[0].removeprefix(claim["model"]) or agrees(
                claim["value"], rows(folder, "scores", **keys).value.max()
            )
        difference = rf"(?P<model>{MODEL}) \(difference (?P<difference>{NUMBER}), {INTERVAL}"
        for clause in re.search(r"Compared with the baseline.*?\)\.", self.text)[0].split(";"):
            for claim in re.finditer(difference, clause):
                found = row(folder, "comparisons", model=claim["model"], **keys)
                assert ("not differ" if found.q >= 0.05 else "better" if found.difference > 0 else "worse") in clause
        for claim in self.claims(rf"{difference}, q (?P<q>[=<] {NUMBER})"):
            self.check(claim, row(folder, "comparisons", model=claim["model"], **keys))
        for claim in self.claims(rf"{difference}, adjusted p (?P<q>[=<] {NUMBER})"):
            self.check(claim, self.pair("added", claim["model"]))
        for claim in self.claims(r"Within a margin of 0\.1 in r.*?baseline"):
            stated = dict(re.findall(rf"({MODEL}) \(q ([=<] {NUMBER})", claim[0]))
            q = rows(folder, "comparisons", **keys).set_index("model").q_equivalent
            assert stated.keys() == set(q.index[q < 0.05]) and all(agrees(stated[one], q[one]) for one in stated)
        lead = rf"pairs of models, (?P<model>{MODEL})(?P<rest>.*?)\((?P<which>\w+ )?adjusted p (?P<q>[=<] {NUMBER})"
        [claim] = self.claims(lead)
        q = rows(folder, "pairs", model=claim["model"], **keys).set_index("baseline").q
        assert set(re.findall(MODEL, claim["rest"].partition("distinguished")[2])) == set(q.index[q >= 0.05])
        assert agrees(claim["q"], q.max() if claim["which"] == "largest " else q[q >= 0.05].min())

    def pair(self, model, other):
        if len(found := rows(self.folder, "pairs", model=model, baseline=other, **self.keys)):
            return found.iloc[0]
        turned = row(self.folder, "pairs", model=other, baseline=model, **self.keys)
        return {"difference": -turned.difference, "low": -turned.high, "high": -turned.low, "q": turned.q}

    def targets_and_experiments(self):
        folder, benchmark = self.folder, self.benchmark
        for claim in self.claims(r"Of the 2 targets, each compared.*?(?= \(|\.)"):
            found = rows(folder, "comparisons", benchmark=benchmark, metric="r").query(
                "target != '(mean)' and q < 0.05"
            )
            stated = re.findall(rf"({MODEL}) was significantly better on (\d)", claim[0])
            assert {model: int(count) for model, count in stated} == found.model.value_counts().to_dict()
        for claim in self.claims(
            rf"(?P<model>{MODEL}) predicted score_1 better than chance \(p (?P<p_family>[=<] {NUMBER})"
        ):
            self.check(claim, row(folder, "permutations", model=claim["model"], **self.keys))
        for claim in self.claims(rf"for tuned gave r = (?P<validation>{NUMBER}) in validation, and (?P<test>{NUMBER})"):
            self.check(claim, pd.read_csv(folder / "manuscript" / "tables" / f"{benchmark}-searches.csv").iloc[0])
            assert agrees(claim["test"], row(folder, "scores", model="tuned", **self.keys).value)
        for claim in self.claims(rf"from (?P<first>{NUMBER}) to (?P<last>{NUMBER}) for (?P<model>{MODEL})"):
            values = rows(folder, "curves", model=claim["model"], **self.keys).set_index("size").value
            self.check(claim, {"first": values[40], "last": values[80]})
        self.claims("Between 40 and 80 training")
        levels = (
            rf"\((?P<one>{NUMBER}) for (?P<a>\w+) to (?P<other>{NUMBER}) for (?P<b>\w+); uncorrected p "
            rf"(?P<p>[=<] {NUMBER})"
        )
        for claim in self.claims(
            rf"For score_1, the (?P<metric>\w+) of (?P<model>{MODEL}) (?P<verdict>did not)?.*? sex {levels}"
        ):
            found = rows(
                folder, "subgroups", **self.keys | {"metric": SYMBOLS[claim["metric"]], "model": claim["model"]}
            )
            values, p = found.set_index("level").value, found.p.iloc[0]
            self.check(claim, {"one": values[claim["a"]], "other": values[claim["b"]], "p": p})
            assert bool(claim["verdict"]) == (p >= 0.05)
        for name, noun in ("networks", "pairs of networks"), ("regions", "regions"):
            for claim in self.claims(rf"for (none|\d+) of (?:the )?(\d+) {noun}(.*?)(?:;|\.(?=\s))"):
                found = rows(folder, name, benchmark=benchmark)
                assert (int(claim[1].replace("none", "0")), int(claim[2])) == ((found.q < 0.05).sum(), len(found))
                largest = found[found.q < 0.05].sort_values("value", key=abs, ascending=False)[:3]
                stated = re.findall(rf"\((positive|negative), q ([=<] {NUMBER})", claim[3])
                for (sign, q), one in zip(stated, largest.itertuples(), strict=True):
                    assert agrees(q, one.q) and (sign == "positive") == (one.value > 0)


@pytest.mark.parametrize(("benchmark", "target"), [("folded", "score_1"), ("held", "(mean)")])
def test_every_number_in_the_results_is_the_one_in_the_csv_files(everything, benchmark, target):
    reader = Reader(everything, benchmark, target)
    assert len(re.findall(NUMBER, reader.text)) > 30
    reader.scores_and_tests()
    reader.targets_and_experiments()
    assert not re.findall(r".{0,50}\d.{0,20}", re.sub(rf"{POINTER}|{TARGET}", "", reader.text))


def test_the_latex_has_the_same_numbers_as_the_markdown(everything):
    for part, end in ("methods", "## References"), ("results", "## Tables"):
        markdown = (everything / "manuscript" / f"{part}.md").read_text("utf-8").split(end)[0]
        latex = (everything / "manuscript" / f"{part}.tex").read_text("utf-8").replace(r"\ensuremath{-}", "−")
        markdown = re.sub(rf"{POINTER}|(et al\.|[A-Z][a-z]+), (19|20)\d\d\b", "", markdown)
        assert re.findall(NUMBER, re.sub(r"\\(ref|citealp)\{.*?\}", "", latex)) == re.findall(NUMBER, markdown)


SOURCES = {
    "all-pairs": "pairs", "target-differences": "comparisons", "permutations": "permutations",
    "subgroup-scores": "subgroups", "learning-curves": "curves", "network-pairs": "networks", "region-means": "regions",
}  # fmt: skip
KEYS = {
    "benchmark",
    "model",
    "baseline",
    "target",
    "metric",
    "column",
    "level",
    "size",
    "region",
    "network_a",
    "network_b",
}


def expected_numbers(folder, stem, exported):
    """From the leaderboard's files, by the column of the exported CSV file."""
    kind = next(kind for kind in (*SOURCES, "ranking", "all-scores", "searches", "chosen-values") if f"-{kind}" in stem)
    keys = {key: exported[key] for key in KEYS & set(exported.index)}
    if kind in ("searches", "chosen-values"):
        boards = json.loads((folder / "leaderboard" / "leaderboard.json").read_bytes())["benchmarks"]
        [standings] = (one for one in boards if one["name"] == exported.benchmark)
        listed = standings["tuning" if kind == "searches" else "selections"]
        return next(
            one for one in listed if (one["model"], one.get("option")) == (exported.model, exported.get("option"))
        )
    if kind in ("ranking", "all-pairs"):
        keys["target"] = "(mean)" if "mean" in stem else "score_1"
    if kind in ("ranking", "all-scores"):
        found = {}
        for one in rows(folder, "scores", **keys).itertuples():
            found |= {one.metric: one.value, f"{one.metric}_low": one.low, f"{one.metric}_high": one.high}
        compared = rows(folder, "comparisons", metric="r", **keys)
        return found | (with_ends(compared.iloc[0]) if len(compared) else {})
    return with_ends(row(folder, SOURCES[kind], **keys | ({"metric": "r"} if stem.endswith("-r") else {})))


def with_ends(found):
    name = "difference" if "difference" in found else "value"
    return {**found, f"{name}_low": found.get("low"), f"{name}_high": found.get("high")}


def test_every_number_in_the_tables_is_the_one_in_the_csv_files(everything):
    files = sorted((everything / "manuscript" / "tables").glob("*.csv"))
    markdown = (everything / "manuscript" / "results.md").read_text("utf-8").replace("\\", "").replace("&lt;", "<")
    assert len(files) >= 12
    for file in files:
        frame = pd.read_csv(file, dtype={"summary": str})
        latex = file.with_suffix(".tex").read_text("utf-8").split("\\midrule\n")[1].split("\n\\bottomrule")[0]
        latex = latex.replace(r"\ensuremath{-}", "−").replace(r"\textless{}", "<").replace("{--}", "–")
        assert set(frame.data) == {"simulated"}
        for (_, exported), line in zip(frame.iterrows(), latex.splitlines(), strict=True):
            numbers, expected = (
                exported[frame.select_dtypes("number").columns].dropna(),
                expected_numbers(everything, file.stem, exported),
            )
            assert dict(numbers) == pytest.approx({name: expected[name] for name in numbers.index}), file.name
            cells = re.sub(r"[{}\\]", "", line).strip().split(" & ")
            assert f"| {' | '.join(cells)} |" in markdown and exported.model in cells
            assert exported.get("summary") == expected.get("summary")
            assert "summary" not in exported or cells.pop(2) == exported.summary
            typeset = " ".join(cell for cell in cells if re.match(r"[<+−\d]", cell))
            written = re.findall(f"<?{NUMBER}", typeset)
            assert len(written) == len(numbers), (file.name, line)
            pairs = zip(written, numbers, strict=True)
            assert all(agrees(*pair) for pair in pairs), (file.name, line)
