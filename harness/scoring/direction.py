"""Which of two scores is the better one."""

from typing import Protocol


class _Direction(Protocol):
    @property
    def higher_is_better(self) -> bool: ...

    @property
    def best_at_zero(self) -> bool: ...


def as_loss(metric: _Direction, value: float) -> float:
    """A score on a scale where lower is better."""
    return abs(value) if metric.best_at_zero else -value if metric.higher_is_better else value
