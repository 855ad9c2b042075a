"""Writes a run's predictions, leaderboard, saved models and logs."""

from collections.abc import Sequence
from pathlib import Path

from ..experiments.model_fits import ModelFits
from ..experiments.study import Study
from ..fits.outcome import Failure
from ..interface.faults import listing
from ..interface.reporter import Reporter
from ..leaderboard.build import build_leaderboard
from ..leaderboard.report import stage_leaderboard
from ..predictions.gathering import gather
from ..results.folder import ResultsFolder, as_file_name, publish
from ..results.logs import write_log
from ..results.model_folders import ModelFolders
from ..results.ownership import check_leaderboard, claim
from ..results.stored import write_stored
from ..running.runner import Runner
from ..saved.writing import write_model
from .results import ModelFailure, Results


def score_results(
    study: Study, finished: Sequence[ModelFits], results: ResultsFolder, scratch: Path, runner: Runner
) -> Results:
    """The results without their files."""
    stored = gather(study, finished, scratch)
    board = build_leaderboard(stored, study.metrics, study.comparators)
    failures = tuple(failed for one in finished for failed in _log(one, results))
    return Results(board, stored, results.root, failures, runner.ran.total(), runner.cached.total())


def write_results(
    study: Study,
    finished: Sequence[ModelFits],
    results: ResultsFolder,
    places: ModelFolders,
    scratch: Path,
    runner: Runner,
    reporter: Reporter,
) -> Results:

    stored = gather(study, finished, scratch)
    # Everything is written before anything is replaced, so a full disk leaves the earlier results whole.
    board, staged = stage_leaderboard(stored, study.metrics, study.comparators, scratch)
    check_leaderboard(results.leaderboard, staged)
    moves = {scratch / "subjects": claim(results.subjects), staged: results.leaderboard}
    (scratch / "subjects").mkdir()
    write_stored(stored, scratch / "subjects")
    notes = []
    for number, one in enumerate(finished):
        if one.saved and not isinstance(one.saved, Failure):
            (folder := scratch / f"model-{number}").mkdir()
            write_model(one.saved, study, folder)
            usual = results.models / as_file_name(one.plan.name) / as_file_name(one.model.name)
            moves[folder] = places.take(usual, folder)
            if moves[folder] != usual:
                notes.append(
                    f"{usual} was not saved by this benchmarks file, and is kept. The new model is {moves[folder]}"
                )
    failures = [failed for one in finished for failed in _log(one, results)]
    for source, destination in moves.items():
        publish(source, destination)
    if earlier := sorted(set(places.saved_earlier()) - set(moves.values())):
        notes.append(f"Saved by an earlier run, and not renewed: {listing(earlier)}. Delete what you no longer want.")
    for note in notes:
        reporter.warn(note)
    return Results(board, stored, results.root, tuple(failures), runner.ran.total(), runner.cached.total())


def _log(fits: ModelFits, results: ResultsFolder) -> list[ModelFailure]:
    benchmark, model = fits.plan.name, fits.model.name
    log = results.logs / f"{as_file_name(benchmark)}.{as_file_name(model)}.log"
    parts = [fits.folds, *(failure for _, failure in fits.further_failures)]
    failures = [part for part in parts if isinstance(part, Failure) and part.attempted]
    if not failures:
        log.unlink(missing_ok=True)
        return []
    write_log(log, details := "\n\n".join(dict.fromkeys(f"{one.reason}\n\n{one.log}" for one in failures)))
    return [ModelFailure(benchmark, model, failures[0].reason, log, details)]
