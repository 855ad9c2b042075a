import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, and threads that wait for each other crawl on a busy machine.
os.environ |= {"LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# No test, and no process that one starts, may reach ABIDE's real host. requests refuses this without a connection.
os.environ["HARNESS_ABIDE_URL"] = "no-host://in-tests"

if sys.platform == "win32":
    # These send POSIX signals, fork, or run shell scripts.
    collect_ignore = [
        "harness/scaffold/test_workflow.py",
        *(
            f"harness/running/test_{name}.py"
            for name in ("callers", "cluster", "containment", "failures", "interruptions", "loaded_code")
        ),
    ]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("HARNESS_ACCEPT"):
        pytest.skip("it is slow: run `make accept`")


@pytest.fixture(scope="session")
def data():
    """The folder of real data and reference values, which is not part of the project."""
    folder = Path(os.environ.get("HARNESS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the reference data is absent: set HARNESS_DATA to its folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def thorough():
    """Whether to run long checks at full size, as `make accept` does."""
    return bool(os.environ.get("HARNESS_ACCEPT"))


@pytest.fixture
def two_cores(monkeypatch):
    """Lets a run have two workers."""
    from loky import cpu_count

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    if cpu_count() < 2:
        pytest.skip("this machine has one core")


@pytest.fixture(scope="session")
def abide_table(data):
    from tests.inputs.abide import abide_options

    return f"[datasets.abide]\n{abide_options(data)}"
