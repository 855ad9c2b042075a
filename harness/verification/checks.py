"""The checks of `harness verify`. A check is skipped if it would only repeat an earlier failure."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..fits.estimators import EstimatorModel
from ..fits.outcome import Failure
from ..interface.models import Kind
from ..registry.containment import preserve_streams
from .cases import Case, CaseResult, CaseRunner
from .cohorts import CLASS_GAPS, GAPS, SCORES, TESTED, THREE_CLASSES, TWO_CLASSES, VALIDATED, CohortVariant
from .probes import CHANGED_INPUT, INCONSISTENT_PREDICTIONS, RESTORE_FAULT, agree
from .report import Verdict
from .signal import learning_fault

_REPEAT_ROUNDING = 1e-6
_USED_WORKER, _NEW_WORKER = 1, 2
"""The numbers of two workers: one that has run other fits, and one that has run none."""

_Check = Callable[[], str | None]
"""A check passes by returning a remark or None. Otherwise it raises `_CheckFailed` or `_CheckSkipped`."""


class _CheckFailed(Exception):
    def __init__(self, message: str, log: str = "") -> None:
        self.message, self.log = message, log


class _CheckSkipped(Exception):
    pass


class Checks:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner, self._traits = runner, runner.model.traits
        with preserve_streams():
            model = runner.model.make_model()
        self._estimator = model.estimator if isinstance(model, EstimatorModel) else None
        self._declares_no_kind = self._estimator is not None and len(self._traits.kinds) > 1
        self._kinds: tuple[Kind, ...] = self._traits.kinds
        if self._declares_no_kind:
            classifies = hasattr(self._estimator, "predict_proba") or hasattr(self._estimator, "decision_function")
            self._kinds = ("class",) if classifies else ("continuous",)
        self._regresses = "continuous" in self._kinds
        self._basic_case = Case(SCORES if self._regresses else (TWO_CLASSES,))
        self._failed: set[_Check] = set()

    def verdicts(self) -> Iterator[Verdict]:
        runs, repeats, stateless, consistent = (
            self._runs,
            self._repeats,
            self._keeps_no_state,
            self._predicts_consistently,
        )
        no_leak, reproducible = self._ignores_test_subjects, (runs, repeats, stateless)
        checks: dict[_Check, tuple[str, tuple[_Check, ...]]] = {
            runs: ("fits and predicts", ()),
            repeats: ("repeats under one seed", (runs,)),
            stateless: ("keeps no state between fits", (runs, repeats)),
            self._learns: ("learns a planted signal", (runs, stateless)),
            self._handles_kinds: ("handles the kinds of target that it declares", (runs, stateless)),
            self._handles_missing_targets: ("handles missing targets", (runs, stateless)),
            self._handles_validation: ("handles a validation set", (runs, stateless)),
            self._leaves_input_unchanged: ("leaves its input unchanged", (runs,)),
            consistent: ("predicts a subject alike whoever else is in the call", (runs,)),
            no_leak: ("learns nothing from test subjects", (*reproducible, consistent)),
            self._fits_targets_independently: ("fits its targets independently", reproducible),
            self._restores: ("predicts the same once saved and restored", (runs, consistent, no_leak)),
        }
        self._runner.start(0)
        self._runner.start(_USED_WORKER)
        for check, (name, needs) in checks.items():
            if blocking := [checks[need][0] for need in needs if need in self._failed]:
                yield Verdict(name, "skip", f'the model must first pass the check "{blocking[0]}".')
                continue
            try:
                yield Verdict(name, "pass", check() or "")
            except _CheckSkipped as why:
                yield Verdict(name, "skip", str(why))
            except _CheckFailed as failed:
                self._failed.add(check)
                yield Verdict(name, "fail", failed.message, failed.log)

    def _runs(self) -> None:
        _ = self._first_result

    def _repeats(self) -> None:
        if not self._same_after_other_fits and not self._same_in_worker(_NEW_WORKER):
            seed = "training.seed" if self._estimator is None else "a random_state attribute, which the core sets"
            raise _CheckFailed(
                f"two fits with the same data and seed give different predictions. Seed every generator from {seed}."
            )

    def _keeps_no_state(self) -> None:
        advice = (
            "One fold could leak into the next. Keep nothing in a global, on a class, in a file or in a result of "
            "`shared`, and have the factory make a new object at each call."
        )
        if not self._same_after_other_fits:
            raise _CheckFailed(f"the same fit predicts differently in a new process and after other fits. {advice}")
        # State in a file also reaches a new process, so only a cohort with a different signal reveals it.
        second = self._runner.run(replace(self._basic_case, cohort=CohortVariant.UNRELATED), _USED_WORKER)
        if isinstance(second, CaseResult) and learning_fault(second) and not learning_fault(self._first_result):
            raise _CheckFailed(f"it learns the first cohort that it is given, and not the second. {advice}")

    def _learns(self) -> None:
        if self._traits.constant:
            raise _CheckSkipped("it is constant by design.")
        if fault := learning_fault(self._first_result):
            raise _CheckFailed(fault)

    def _handles_kinds(self) -> str | None:
        if self._estimator is None:
            advice = 'Correct that, or declare fewer kinds, as in Traits(kinds=("continuous",)).'
        else:
            advice = "Correct that, or derive it from scikit-learn's RegressorMixin if it does not classify."
        for what, case in self._class_cases.items():
            self._require_learning(case, what, advice)
        if self._declares_no_kind:
            return (
                f"it declares no kind, and was tested on {self._kinds[0]} targets. Derive it from scikit-learn's "
                "RegressorMixin or ClassifierMixin, and BaseEstimator, or it will be given both kinds."
            )
        return None

    def _handles_missing_targets(self) -> None:
        if self._traits.one_target:
            raise _CheckSkipped("it takes one target at a time, and receives only the subjects who have it.")
        advice = "Leave out the subjects who are NaN in training.values, or declare Traits(one_target=True)."
        targets: tuple[str, ...] = GAPS if self._regresses else ()
        targets += (CLASS_GAPS,) if "class" in self._kinds and self._handles_kinds not in self._failed else ()
        self._require_learning(Case(targets or (CLASS_GAPS,)), "targets that some subjects lack", advice)

    def _handles_validation(self) -> None:
        advice = "There is then one inner split. Fit the final model on the subjects in training.final."
        self._require_learning(replace(self._basic_case, split=VALIDATED), "a holdout with a validation set", advice)

    def _leaves_input_unchanged(self) -> None:
        if changed := self._finding(CHANGED_INPUT):
            raise _CheckFailed(f"it wrote to {changed}. Work on a copy: x = x - mean, and not x -= mean.")

    def _predicts_consistently(self) -> None:
        self._skip_if_transductive()
        if how := self._finding(INCONSISTENT_PREDICTIONS):
            raise _CheckFailed(
                f"{how}. Estimate means, scales and thresholds in fit, and draw no random numbers in predict. "
                "A harness.Model that must see all test subjects declares Traits(transductive=True)."
            )

    def _ignores_test_subjects(self) -> None:
        self._skip_if_transductive()
        other = self._run(
            replace(self._basic_case, cohort=CohortVariant.OTHER_TEST_SUBJECTS), "other test subjects", "Correct that."
        )
        if not agree(self._first_result.outputs[: TESTED // 2], other.outputs[: TESTED // 2]):
            raise _CheckFailed(
                "replacing some test subjects changed the predictions of the others. Use no statistic of the whole "
                "cohort from `shared`, such as the cohort's mean or components. In a transform, compute such "
                "statistics in `estimate`, and not in `apply`. A model that must see the test subjects declares "
                "Traits(transductive=True)."
            )

    def _fits_targets_independently(self) -> None:
        if self._traits.one_target:
            raise _CheckSkipped("it takes one target at a time.")
        if not self._traits.independent:
            raise _CheckSkipped("it does not declare Traits(independent=True).")
        case = self._basic_case if self._regresses else Case((TWO_CLASSES, THREE_CLASSES))
        cases = case, replace(case, cohort=CohortVariant.SCRAMBLED)
        both = (self._run(one, "two targets", "Correct that.") for one in cases)
        firsts = (next(result.scored())[1] for result in both)
        before, after = (np.column_stack([first.predicted, *first.scores]) for first in firsts)
        if not agree(before, after):
            raise _CheckFailed(
                "changing one target changed the predictions of another, which would spoil permutation tests. "
                "Choose hyperparameters for each target separately, or remove independent=True from its traits."
            )

    def _restores(self) -> None:
        self._skip_if_transductive()
        if not self._traits.saves:
            raise _CheckSkipped("it does not declare Traits(saves=True).")
        if fault := self._finding(RESTORE_FAULT):
            raise _CheckFailed(
                f"{fault}. Predictor.state must give, as arrays, all that Model.restore needs. "
                "Or remove saves=True from its traits."
            )

    @cached_property
    def _first_result(self) -> CaseResult:
        return self._run(
            self._basic_case, "two continuous targets" if self._regresses else "two classes", "Correct that first."
        )

    @cached_property
    def _class_cases(self) -> dict[str, Case]:
        if "class" not in self._kinds:
            return {}
        cases = {"two classes": Case((TWO_CLASSES,)), "three classes": Case((THREE_CLASSES,))}
        if not self._traits.one_target:
            continuous = SCORES[:1] if self._regresses else ()
            cases["several targets, with classes among them"] = Case((TWO_CLASSES, *continuous, THREE_CLASSES))
        return cases

    @cached_property
    def _same_after_other_fits(self) -> bool:
        # First fit another cohort of the same shape, and another split of this cohort.
        for case in (
            replace(self._basic_case, cohort=CohortVariant.UNRELATED),
            replace(self._basic_case, split=VALIDATED),
        ):
            self._runner.run(case, _USED_WORKER)
        return self._same_in_worker(_USED_WORKER)

    def _same_in_worker(self, worker: int) -> bool:
        again = self._runner.run(self._basic_case, worker)
        return isinstance(again, CaseResult) and agree(self._first_result.outputs, again.outputs, _REPEAT_ROUNDING)

    def _finding(self, probe: str) -> str:
        results = (self._runner.run(case) for case in (self._basic_case, *self._class_cases.values()))
        return max((result.finding(probe) for result in results if isinstance(result, CaseResult)), key=bool)

    def _skip_if_transductive(self) -> None:
        if self._traits.transductive:
            raise _CheckSkipped("it is transductive.")

    def _run(self, case: Case, what: str, advice: str) -> CaseResult:
        result = self._runner.run(case)
        if isinstance(result, Failure):
            raise _CheckFailed(
                f"with {what}, {'' if result.ours else 'it raised '}{result.reason.rstrip('.')}. {advice}", result.log
            )
        return result

    def _require_learning(self, case: Case, what: str, advice: str) -> None:
        result = self._run(case, what, advice)
        if not self._traits.constant and self._learns not in self._failed and (fault := learning_fault(result)):
            raise _CheckFailed(f"with {what}, {fault}")
