import os
from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness_plugins.datasets.reading import cache, stacks


@pytest.fixture
def read(load, truth):
    """Returns the edges, and whether any file was parsed."""
    for row, edges in enumerate(truth.edges[:3]):
        np.savetxt(f"{row}.txt", edges, "%9.6f")

    def read(**options):
        reports = []
        options = {"connectomes": "{subject}.txt", "edge_order": "tril"} | options
        return np.array(load(progress=lambda *report: reports.append(report), **options).edges), bool(reports)

    return read


def test_a_second_run_parses_nothing(read):
    (first, parsed), (second, parsed_again) = read(), read()
    assert (parsed, parsed_again) == (True, False)
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("seen_by", ["change time", "content"])
def test_an_edit_that_keeps_size_and_modification_time_is_seen(read, monkeypatch, seen_by):
    path = Path("1.txt")
    before, stamp = path.stat(), cache._stamp
    stamps = {file: stamp(file) for file in Path().glob("*.txt")}
    if seen_by == "content":  # As on a file system whose clock has not ticked.
        monkeypatch.setattr(cache, "_stamp", stamps.get)
        monkeypatch.setattr(cache, "_CLOCK_TICK_NS", 10**12)
    else:
        monkeypatch.setattr(cache, "_CLOCK_TICK_NS", -(10**12))
    read()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        np.savetxt(path, np.linspace(0.5, 0.9, 21), "%9.6f")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read()[0][1, 0] == 0.5


def test_options_and_the_set_of_files_are_part_of_the_key(read):
    plain, _ = read()
    np.testing.assert_allclose(read(scale="fisher-z")[0], np.tanh(plain), 1e-6)
    Path("0.txt").rename("9.txt")
    np.testing.assert_array_equal(read()[0], plain[[1, 2, 0]])
    assert len(list(Path("cache").iterdir())) == 2


@pytest.mark.parametrize("suffix", ["npy", "json"])
@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + b"0" + b[-8:], lambda b: b"[]"])
def test_a_damaged_entry_is_made_again(read, suffix, damage):
    first, _ = read()
    [entry] = Path("cache").glob(f"*.{suffix}")
    entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(read()[0], first)
    assert not read()[1]


def test_a_cache_that_cannot_be_written_costs_only_time(read):
    Path("cache").write_text("in the way")
    assert read()[0].shape == (3, 21)


def test_a_second_run_says_the_same_of_how_the_files_were_read(load, truth):
    for name, series in zip(("1_run-1", "1_run-2", "2_run-1"), truth.series, strict=False):
        np.savetxt(f"sub-{name}_task-rest_atlas-AAL.txt", series)
    first, second = (load(timeseries="sub-{subject}_*.txt", regions=7).how_read for _ in range(2))
    assert first == second
    assert first == (
        "Connectomes of 7 regions were read from 3 files of time series with the volumes in rows.",
        "The task was rest.",
        "The atlas was AAL.",
        "Each time series gave Pearson correlations over 30 to 32 volumes.",
        "Each subject had 1 to 2 files, which were averaged in Fisher z.",
    )


@pytest.mark.parametrize("content", [b"", b"0.5\n" * 21])
def test_a_file_that_changes_while_the_cohort_is_read_is_named_and_not_cached(load, read, content):
    with pytest.raises(InputError, match=r'"1\.txt" changed while being read'):
        load(connectomes="{subject}.txt", edge_order="tril", progress=lambda *_: Path("1.txt").write_bytes(content))
    assert not list(Path("cache").glob("*"))


@pytest.mark.parametrize("cut", [False, True])
def test_a_stack_that_is_cut_or_rewritten_while_it_is_read_is_named_and_not_cached(load, simulate, monkeypatch, cut):
    monkeypatch.setattr(stacks, "_BLOCK_VALUES", 900)
    np.save("fc.npy", matrices := simulate(40, 30).matrices)
    np.savetxt("subjects", np.arange(40), "%d")

    def change(done, total):
        os.truncate("fc.npy", 0) if cut else np.save("fc.npy", matrices[::-1])

    with pytest.raises(InputError, match=r'"fc\.npy" changed while being read'):
        load(connectomes="fc.npy", subjects="subjects", progress=change)
    assert not list(Path("cache").glob("*"))
