"""The contract, check by check. A check whose finding would only echo an earlier failure is skipped."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..fits.estimators import EstimatorModel
from ..fits.outcome import Failure
from ..interface.models import Kind
from ..registry.containment import streams_kept
from .cohorts import CLASS_GAPS, GAPS, SCORES, TESTED, THREE_CLASSES, TWO_CLASSES, VALIDATED, Variant
from .probes import CHANGED, UNALIKE, UNRESTORED, agree
from .report import Verdict
from .signal import unlearned
from .trials import Case, Trial, Trials

_REPEAT_ROUNDING = 1e-6
_USED, _FRESH = 1, 2
"""Workers: one that has made other fits, and one that has made none."""

_Check = Callable[[], str | None]
"""Returns a remark, if any, or raises one of the two below."""


class _Failed(Exception):
    def __init__(self, message: str, log: str = "") -> None:
        self.message, self.log = message, log


class _Skipped(Exception):
    pass


class Checks:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._traits = trials, trials.model.traits
        with streams_kept():
            model = trials.model.make_model()
        self._estimator = model.estimator if isinstance(model, EstimatorModel) else None
        self._undeclared = self._estimator is not None and len(self._traits.kinds) > 1
        self._kinds: tuple[Kind, ...] = self._traits.kinds
        if self._undeclared:
            classifies = hasattr(self._estimator, "predict_proba") or hasattr(self._estimator, "decision_function")
            self._kinds = ("class",) if classifies else ("continuous",)
        self._regresses = "continuous" in self._kinds
        self._basic = Case(SCORES if self._regresses else (TWO_CLASSES,))
        self._failed: set[_Check] = set()

    def verdicts(self) -> Iterator[Verdict]:
        runs, repeats, forgets, alike = self._runs, self._repeats, self._keeps_no_state, self._predicts_alike
        steady = runs, repeats, forgets
        checks: dict[_Check, tuple[str, tuple[_Check, ...]]] = {
            runs: ("fits and predicts", ()),
            repeats: ("repeats under one seed", (runs,)),
            forgets: ("keeps no state between fits", (runs, repeats)),
            self._learns: ("learns a planted signal", (runs, forgets)),
            self._handles_kinds: ("handles the kinds of target that it declares", (runs, forgets)),
            self._handles_gaps: ("handles missing targets", (runs, forgets)),
            self._handles_validation: ("handles a validation set", (runs, forgets)),
            self._leaves_input: ("leaves its input unchanged", (runs,)),
            alike: ("predicts a subject alike whoever else is in the call", (runs,)),
            self._ignores_test_subjects: ("learns nothing from test subjects", (*steady, alike)),
            self._keeps_targets_apart: ("fits its targets independently", steady),
            self._restores: ("predicts the same once saved and restored", (runs, alike)),
        }
        self._trials.start(0)
        self._trials.start(_USED)
        for check, (name, needs) in checks.items():
            if blocking := [checks[need][0] for need in needs if need in self._failed]:
                yield Verdict(name, "skip", f"checked once it {blocking[0]}.")
                continue
            try:
                yield Verdict(name, "pass", check() or "")
            except _Skipped as why:
                yield Verdict(name, "skip", str(why))
            except _Failed as failed:
                self._failed.add(check)
                yield Verdict(name, "fail", failed.message, failed.log)

    def _runs(self) -> None:
        _ = self._first

    def _repeats(self) -> None:
        if not self._same_after_other_fits and not self._same_in(_FRESH):
            seed = "training.seed" if self._estimator is None else "a random_state attribute, which the core sets"
            raise _Failed(
                f"two fits with the same data and seed give different predictions. Seed every generator from {seed}."
            )

    def _keeps_no_state(self) -> None:
        advice = (
            "One fold could leak into the next. Keep nothing in a global, on a class, in a file or in a result of "
            "`shared`, and have the factory make a new object at each call."
        )
        if not self._same_after_other_fits:
            raise _Failed(f"a fit gives other predictions after other fits than in a new process. {advice}")
        # A file outlives its process, and shows only when the signal moves.
        second = self._trials.run(replace(self._basic, cohort=Variant.UNRELATED), _USED)
        if isinstance(second, Trial) and unlearned(second) and not unlearned(self._first):
            raise _Failed(f"it learns the first cohort that it is given, and not the second. {advice}")

    def _learns(self) -> None:
        if self._traits.constant:
            raise _Skipped("it is constant by design.")
        if fault := unlearned(self._first):
            raise _Failed(fault)

    def _handles_kinds(self) -> str | None:
        if self._estimator is None:
            advice = 'Correct that, or narrow its traits, as Traits(kinds=("continuous",)).'
        else:
            advice = "Correct that, or derive it from scikit-learn's RegressorMixin if it does not classify."
        for what, case in self._class_cases.items():
            self._learn(case, what, advice)
        if self._undeclared:
            return (
                f"it declares none, and was tried on {self._kinds[0]} targets. Derive it from scikit-learn's "
                "RegressorMixin or ClassifierMixin, and BaseEstimator, or it will be given both kinds."
            )
        return None

    def _handles_gaps(self) -> None:
        if self._traits.one_target:
            raise _Skipped("it takes one target at a time, and receives only the subjects who have it.")
        advice = "Leave out the subjects who are NaN in training.values, or declare Traits(one_target=True)."
        targets: tuple[str, ...] = GAPS if self._regresses else ()
        targets += (CLASS_GAPS,) if "class" in self._kinds and self._handles_kinds not in self._failed else ()
        self._learn(Case(targets or (CLASS_GAPS,)), "targets that some subjects lack", advice)

    def _handles_validation(self) -> None:
        advice = "There is then one inner split. Fit the final model on the subjects in training.final."
        self._learn(replace(self._basic, split=VALIDATED), "a holdout with a validation set", advice)

    def _leaves_input(self) -> None:
        if changed := self._finding(CHANGED):
            raise _Failed(f"it wrote to {changed}. Work on a copy: x = x - mean, and not x -= mean.")

    def _predicts_alike(self) -> None:
        self._skip_if_transductive()
        if how := self._finding(UNALIKE):
            raise _Failed(
                f"{how}. Estimate means, scales and thresholds in fit, and draw no random numbers in predict. "
                "A harness.Model that must see all test subjects declares Traits(transductive=True)."
            )

    def _ignores_test_subjects(self) -> None:
        self._skip_if_transductive()
        other = self._run(replace(self._basic, cohort=Variant.STRANGERS), "other test subjects", "Correct that.")
        if not agree(self._first.outputs[: TESTED // 2], other.outputs[: TESTED // 2]):
            raise _Failed(
                "replacing some test subjects changed the predictions of the others. Take from `shared` only what "
                "its own subjects alone would give, and nothing such as the cohort's mean or components. Or declare "
                "Traits(transductive=True)."
            )

    def _keeps_targets_apart(self) -> None:
        if self._traits.one_target or not self._traits.independent:
            raise _Skipped("it takes one target at a time." if self._traits.one_target else "it does not claim to.")
        case = self._basic if self._regresses else Case((TWO_CLASSES, THREE_CLASSES))
        cases = case, replace(case, cohort=Variant.SCRAMBLED)
        both = (self._run(one, "two targets", "Correct that.") for one in cases)
        firsts = (next(trial.scored())[1] for trial in both)
        before, after = (np.column_stack([first.predicted, *first.scores]) for first in firsts)
        if not agree(before, after):
            raise _Failed(
                "changing one target changed the predictions of another, which would spoil permutation tests. "
                "Choose hyperparameters for each target apart, or remove independent=True from its traits."
            )

    def _restores(self) -> None:
        self._skip_if_transductive()
        if not self._traits.saves:
            raise _Skipped("it does not offer to be saved.")
        if fault := self._finding(UNRESTORED):
            raise _Failed(
                f"{fault}. Predictor.state must give, as arrays, all that Model.restore needs. "
                "Or remove saves=True from its traits."
            )

    @cached_property
    def _first(self) -> Trial:
        return self._run(
            self._basic, "two continuous targets" if self._regresses else "two classes", "Correct that first."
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
        # Another cohort of the same shape, and then another split of this one.
        for case in replace(self._basic, cohort=Variant.UNRELATED), replace(self._basic, split=VALIDATED):
            self._trials.run(case, _USED)
        return self._same_in(_USED)

    def _same_in(self, worker: int) -> bool:
        again = self._trials.run(self._basic, worker)
        return isinstance(again, Trial) and agree(self._first.outputs, again.outputs, _REPEAT_ROUNDING)

    def _finding(self, probe: str) -> str:
        trials = (self._trials.run(case) for case in (self._basic, *self._class_cases.values()))
        return max((trial.finding(probe) for trial in trials if isinstance(trial, Trial)), key=bool)

    def _skip_if_transductive(self) -> None:
        if self._traits.transductive:
            raise _Skipped("it is transductive.")

    def _run(self, case: Case, what: str, advice: str) -> Trial:
        result = self._trials.run(case)
        if isinstance(result, Failure):
            raise _Failed(
                f"with {what}, {'' if result.ours else 'it raised '}{result.reason.rstrip('.')}. {advice}", result.log
            )
        return result

    def _learn(self, case: Case, what: str, advice: str) -> None:
        trial = self._run(case, what, advice)
        if not self._traits.constant and self._learns not in self._failed and (fault := unlearned(trial)):
            raise _Failed(f"with {what}, {fault}")
