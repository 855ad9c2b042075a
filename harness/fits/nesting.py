"""Finds the estimators within a scikit-learn estimator."""

from typing import Any


def parts(estimator: Any) -> dict[str, Any]:
    """The estimator under "", and its parameters at every depth, under names such as `ridge__alpha`."""
    return {"": estimator, **(estimator.get_params() if hasattr(estimator, "get_params") else {})}


def owners(estimator: Any, parameter: str) -> dict[str, Any]:
    """The estimator and those within it that have `parameter`, by their prefix."""
    found = parts(estimator).items()
    return {name: part for name, part in found if hasattr(part, parameter) and not isinstance(part, type)}
