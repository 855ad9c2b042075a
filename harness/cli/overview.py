"""What `harness check` shows."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..cohort.sample import Sample
from ..cohort.sample_view import SampleView
from ..experiments.plan import BenchmarkPlan
from ..leaderboard.blocks import Block, Heading, Items, Paragraph, table
from ..leaderboard.numbers import joined
from ..pipeline.inspection import Checked


def describe_check(checked: Checked) -> Iterator[Block]:
    for plan in checked.study.benchmarks:
        sample, source = plan.sample, checked.study.datasets[plan.sample.datasets[0]]
        yield Heading(plan.name, 2)
        groups = f" in {len(sample.group_names):,} groups" if len(sample.group_names) < len(sample) else ""
        by = f" (by {', '.join(sample.grouped_by)})" if sample.grouped_by else ""
        origin = " and ".join(sample.datasets) + (" (simulated data)" if source.record.simulated else "")
        lacking = int(np.isnan(sample.values).all(axis=1).sum())
        unused = f" {lacking:,} of them have no target, and are not counted in the results." if lacking else ""
        size = "".join(f", with {_size(view)}" for view in sample.views.values() if not view.name)
        yield Paragraph(f"{len(sample):,} subjects{groups}{by} from {origin}{size}.{unused}")
        for view in sample.views.values():
            sentences = [f"The view {view.name} has {_size(view)}."] * bool(view.name) + list(view.how_read)
            yield from [Paragraph(" ".join(sentences))] if sentences else []
        dropped = [f"{count:,} dropped: {reason}" for reason, count in sample.dropped.items()]
        yield from [Items(tuple(dropped))] if dropped else []
        yield from table(["column", "role", "coded as", "missing"], _columns(plan), 3)
        for view in sample.views.values():
            yield from _missing_edges(sample, view)
        yield Paragraph(f"Split: {plan.folds.description}. Metrics: {', '.join(plan.metrics)}.")
        yield from map(Paragraph, plan.folds.notes)
        yield from table(["repeat", "fold", "train", "validation", "test", "inner splits"], _folds(plan), 0, most=20)
        yield from table(["model", "fits", "cached", "to run", "memory of one worker"], _fits(plan, checked), 1)
        yield from map(Paragraph, _patterns(plan))
    total = sum(checked.fits.values())
    if any(model.members for model in checked.fits):
        yield Paragraph("A fit that two models share is counted for both, and runs once.")
    yield Paragraph(f"No faults. {total - sum(checked.cached.values()):,} of {total:,} fits to run.")


def _columns(plan: BenchmarkPlan) -> Iterator[list[str]]:
    covariates = dict.fromkeys(coding.column for model in plan.models for coding in model.codings)
    for role, names in ("target", plan.table.targets), ("confound", plan.table.confounds), ("covariate", covariates):
        for column in (plan.sample.columns[name] for name in names):
            known = column.numbers[~np.isnan(column.numbers)]
            if column.kind == "class":
                labels, codes = column.levels
                counts = [
                    f"{label} ({count:,})" for label, count in zip(labels, np.bincount(codes[codes >= 0]), strict=True)
                ]
                coded = (
                    ("classes: " if role == "target" else "indicators: ")
                    + ", ".join(counts[:8])
                    + ", …" * (len(counts) > 8)
                )
            else:
                coded = f"continuous, {known.min():.4g} to {known.max():.4g}" if len(known) else "empty"
            yield [column.name, role, coded, f"{(~column.present).sum():,}"]


def _size(view: SampleView) -> str:
    return f"{view.regions:,} regions" if view.regions else f"{view.width:,} features"


def _missing_edges(sample: Sample, view: SampleView) -> Iterator[Block]:
    """By group, since the pattern of zeros can betray a site."""
    affected, where = view.missing > 0, f"View {view.name}: " if view.name else ""
    unit, filling = ("edges", "0") if view.regions else ("values", "the training subjects' mean")
    if removed := view.names_of(view.without_signal):
        yield Paragraph(f"{where}Removed for all subjects, since some lack signal there: region {joined(removed)}.")
    if not affected.any():
        yield from [] if view.name else [Paragraph(f"No {'other ' * bool(removed)}{unit} are missing.")]
        return
    counts = f"{affected.sum():,} subjects have {view.missing.sum():,} missing {unit}"
    yield Paragraph(f"{where}{counts}, which become {filling}.")
    if sample.grouped_by:
        sizes, subjects, edges = (np.bincount(sample.groups, each) for each in (None, affected, view.missing))
        worst = (group for group in np.argsort(-edges, kind="stable") if edges[group])
        rows = ([sample.group_names[one], *(f"{each[one]:,.0f}" for each in (sizes, subjects, edges))] for one in worst)
        yield from table(["group", "subjects", f"with missing {unit}", f"missing {unit}"], rows, 1, most=20)


def _patterns(plan: BenchmarkPlan) -> Iterator[str]:
    """What the tests of patterns cost, and which networks they cover."""
    explained = [model for model in plan.models if model.name in plan.table.explain]
    for model in explained:
        if count := plan.pattern_permutations(model):
            yield (
                f"The patterns of {model.name} are tested against {count:,} permutations, which take "
                f"{plan.pattern_fit_count(model):,} of its fits. `pattern_permutations` sets their number."
            )
    for view in dict.fromkeys(view for model in explained for view in model.views if view.regions):
        sizes, where = Counter(region.network for region in view.atlas), f" in the view {view.name}" * bool(view.name)
        others = f" Regions in no network: {alone:,}." if (alone := sizes.pop(None, 0)) else ""
        listed = joined([f"{network} ({size:,})" for network, size in sizes.items()], 20)
        yield (
            f"Networks{where}: {listed}.{others}"
            if sizes
            else f"No networks are known{where}. `atlas_labels` names them."
        )


def _folds(plan: BenchmarkPlan) -> Iterator[list[str]]:
    for fold in plan.folds.all:
        counts = fold.final.sum(), (fold.training & ~fold.final).sum(), fold.test.sum(), fold.inner_count
        yield [f"{count:,}" for count in (fold.repeat, fold.number, *counts)]


def _fits(plan: BenchmarkPlan, checked: Checked) -> Iterator[list[str]]:
    for model in plan.models:
        fits, cached = checked.fits[model], checked.cached.get(model, 0)
        memory = f"{model.worker_bytes / 1e9:,.1f} GB" if model.columns else "not applicable"
        yield [model.name, f"{fits:,}", f"{cached:,}", f"{fits - cached:,}", memory]
