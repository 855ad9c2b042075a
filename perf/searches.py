"""`python -m perf.searches [DATA]` compares the search methods by what they find in 50 trials, over 20 seeds."""

import sys
from pathlib import Path
from typing import get_args

import numpy as np

from harness.search.space import Method
from tests.inputs.search_problems import FUNCTIONS, abide_problems, best, run


def main() -> None:
    methods = get_args(Method)
    print("| problem |", " | ".join(methods), "|\n|---" + "|---" * len(methods) + "|")
    for name, (score, space) in (FUNCTIONS | (abide_problems(Path(sys.argv[1])) if sys.argv[1:] else {})).items():
        found = ([best(run(space, score, method, seed=seed)) for seed in range(20)] for method in methods)
        print("|", name, "|", " | ".join(f"{np.median(one):.4f} ({min(one):.4f})" for one in found), "|", flush=True)


if __name__ == "__main__":
    main()
