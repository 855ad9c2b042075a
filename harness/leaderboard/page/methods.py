"""The methods paragraph: what was run, in words that can go into a paper."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...results.record import ModelRecord
from ..board import MEAN
from ..notes import on_positive_class, on_seeds
from ..numbers import counted, joined
from ..outline import on_connectomes
from ..rankings import cautions
from ..section import Section


def methods_paragraph(section: Section) -> str:
    version = section.run.versions.get("connectome-harness", "")
    software = f"The analysis used {f'connectome-harness {version}'.strip()}, with seed {section.run.seed}."
    return " ".join([*_data(section), *_design(section), *_scoring(section), *_experiments(section), software])


def _data(section: Section) -> Iterator[str]:
    record, dataset = section.record, section.datasets[0]
    names = [target.name for target in record.targets]
    targets = _all_of(names) if len(names) <= 6 else counted(len(names), "target")
    kinds = dict.fromkeys("features" if one.features else "connectomes" for one in record.inputs.values())
    sizes = "; ".join(f"the view {view}, with {size}" if view else size for view, size in section.sizes.items())
    yield (
        f"We predicted {targets} from the {'simulated ' * dataset.simulated}{' and '.join(kinds)} "
        f"({sizes}) of {counted(record.subjects, 'subject')} "
        f"in the dataset{'s' * (len(section.datasets) > 1)} {_all_of(d.name for d in section.datasets)}."
    )
    for view, one in record.inputs.items():
        yield from [f"For the view {view}:"] * bool(view and one.how_read)
        yield from one.how_read
        yield from ["The features were standardised on each fold’s training subjects."] * bool(one.features)
    if dropped := [f"{reason}: {count:,}" for reason, count in record.dropped.items() if count]:
        yield f"We left out a further {sum(record.dropped.values()):,} ({'; '.join(dropped)})."
    yield from cautions(record)
    yield from on_connectomes(record)


def _design(section: Section) -> Iterator[str]:
    record = section.record
    done = [model for model in record.models if model.status == "done"]
    if done:
        alike = ", all on the same subjects and splits" * (len(done) > 1)
        yield f"We evaluated {_all_of(map(_described, done))}{alike}."
    if failed := [model.name for model in record.models if model.status == "failed"]:
        yield f"No score is given for {_all_of(failed)}, which failed."
    split = record.split
    parts = {"training": split.train, "validation": split.validation, "test": split.test}
    sizes = f" ({joined([f'{count:,} {part}' for part, count in parts.items() if count])} subjects)"
    yield f"The design was {split.description}{sizes if split.design == 'holdout' else ''}."
    if split.stratified_by:
        how = "Its parts were matched on" if split.design == "holdout" else "The folds were stratified by"
        yield f"{how} {joined(split.stratified_by)}."
    yield from split.notes
    yield from on_seeds(record)
    if record.grouped_by:
        yield (
            f"Subjects linked by {' or '.join(record.grouped_by)} ({counted(record.groups, 'group')}) "
            "were never on both sides of a split, outer or inner."
        )
    if record.confounds:
        yield (
            f"We regressed {_all_of(record.confounds)} from the {record.residualize} by least squares, "
            "with coefficients estimated on each fold’s training subjects."
        )
    if section.standings.selections:
        yield "Hyperparameters were chosen without the test subjects’ targets."
    searched = defaultdict(list)
    for effort in section.standings.tuning:
        searched[f"a search of {counted(effort.trials, 'trial')} (method {effort.method})"].append(effort.model)
    for search, models in searched.items():
        yield f"The options of {_all_of(models)} were tuned by {search}, within the training subjects."


def _described(model: ModelRecord) -> str:
    details = [f"plugin {model.plugin}"] * (model.plugin != model.name)
    details += [f"view{'s' * (len(model.views) > 1)} {_all_of(model.views)}"] if model.views else []
    details += [f"{model.transform} transform"] * bool(model.transform)
    details += ["transductive: trained with the test subjects’ connectomes, without their targets"] * model.transductive
    return f"{model.name} ({'; '.join(details)})" if details else model.name


def _scoring(section: Section) -> Iterator[str]:
    standings = section.standings
    if standings.scores:
        scored = {score.metric for score in standings.scores}
        where = "on the test set" if section.record.split.design == "holdout" else "over the test folds"
        yield f"Predictions were scored {where} by {_all_of(name for name in section.metrics if name in scored)}."
        yield from on_positive_class(section.record, standings)
        yield standings.intervals
    if tests := dict.fromkeys(comparison.test for comparison in standings.comparisons if comparison.test):
        yield (
            f"Each model was compared with {standings.baseline} by the two-sided {' or '.join(tests)} test. "
            "The false discovery rate was controlled at 5% over models and targets, for each metric "
            "(Benjamini and Hochberg, 1995)."
        )
        if any(comparison.target == MEAN for comparison in standings.comparisons):
            yield "Means over targets formed a family of their own."


def _experiments(section: Section) -> Iterator[str]:
    record, standings = section.record, section.standings
    if columns := dict.fromkeys(row.column for row in standings.subgroups):
        pooled = "" if record.split.folds == 1 else " Test folds were pooled, after their differences were removed."
        yield f"The same predictions were scored within each level of {_all_of(columns)}.{pooled}"
    if any(row.p is not None for row in standings.subgroups):
        yield (
            "The levels’ standard errors came from a jackknife. Each level was compared with the others by a t test, "
            "and those tests were combined by Simes’s rule."
        )
    if permuted := dict.fromkeys(test.model for test in standings.permutations):
        residuals = " residuals of the" * (bool(record.confounds) and record.residualize == "targets")
        yield (
            f"We tested {_all_of(permuted)} against chance by refitting on "
            f"{counted(record.permutations, 'permutation')} of the{residuals} targets, "
            "and corrected for the number of targets by the maximum statistic."
        )
    if sizes := sorted({point.size for point in standings.curves}):
        yield (
            f"Learning curves used nested subsets of {_all_of(f'{size:,}' for size in sizes)} training and validation "
            "subjects, with the same test subjects at every size."
        )
    if explained := dict.fromkeys(pattern.model for pattern in standings.patterns):
        yield (
            f"Edge patterns for {_all_of(explained)} are the covariance of each edge with the predictions on training "
            "subjects, averaged over fits (Haufe et al., 2014). They are shown only for targets that were predicted "
            "above chance."
        )


def _all_of(names: Iterable[str]) -> str:
    return joined(list(names), most=40)
