"""The results of verifying a model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    """The result of one check of a model.

    Attributes:
        check: The name of the check.
        status: "pass", "fail" or "skip".
        message: What to change if the check failed, or the reason if it was skipped.
        log: What a failed fit printed, with its traceback.
    """

    check: str
    status: Literal["pass", "fail", "skip"]
    message: str = ""
    log: str = ""

    def __str__(self) -> str:
        head = f"{self.status.upper() if self.status == 'fail' else self.status} {self.check}"
        return f"{head}: {self.message}" if self.message else head


@dataclass(frozen=True)
class Verification:
    """The results of all checks of a model, which `verify` returns.

    Attributes:
        model: The name of the model.
        verdicts: The result of each check, in the order in which they ran.
    """

    model: str
    verdicts: tuple[Verdict, ...]

    @property
    def failures(self) -> tuple[Verdict, ...]:
        """The verdicts of the checks that failed."""
        return tuple(verdict for verdict in self.verdicts if verdict.status == "fail")

    @property
    def summary(self) -> str:
        """One sentence that says how many checks passed or failed."""
        made = sum(verdict.status != "skip" for verdict in self.verdicts)
        if self.failures:
            return f'"{self.model}" fails {len(self.failures)} of {made} checks.'
        return f'"{self.model}" passes all {made} checks that apply to it.'


class VerificationError(AssertionError):
    """A model failed a check. The message says what to change, and `verification` holds all the results."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(verification)
        self.verification = verification

    def __str__(self) -> str:
        failures = self.verification.failures
        logs = dict.fromkeys(f"\n{failure.log}" for failure in failures if failure.log)
        return "\n".join([self.verification.summary, *map(str, failures), *logs])
