"""Downloads simulated files through nilearn, from a server on this machine."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import requests
from typer.testing import CliRunner

import harness
from harness import InputError, Request
from harness.cli.commands import app
from harness_plugins.datasets.abide import Abide, download
from harness_plugins.datasets.abide.release import RELEASED, TABLE, released_scans
from tests.inputs.abide_host import serving

FOLDER = Path("data/ABIDE_pcp/cpac/filt_noglobal")
THIRD = "UM_1_0050003_rois_ho.1D"


@pytest.fixture
def truth(simulate):
    return simulate(subjects=5, time=200)


@pytest.fixture(autouse=True)
def host(truth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(monkeypatch) as server:
        server.release(truth)
        yield server


def fetch(told=None, **options):
    told = [] if told is None else told
    request = Request((), Path("cache"), downloading=lambda *counts: told.append(counts), warn=told.append)
    return Abide(**{"root": "data", "download": True, **options}).load(request)


def assert_whole(cohort, truth):
    assert cohort.subjects == [str(50001 + row) for row in range(len(truth.series))]
    np.testing.assert_allclose(cohort.edges, truth.edges, atol=1e-6)


def test_a_download_states_the_licence_first_and_counts_the_files(truth):
    assert_whole(fetch(told := []), truth)
    assert "CC BY-NC-SA" in told[0]
    assert told[1:] == [(done, 5) for done in range(1, 6)]
    assert Path("data/ABIDE_pcp/.gitignore").read_text() == "*\n"


def test_afterwards_it_asks_the_host_for_nothing(host, truth):
    fetch()
    host.asked.clear()
    assert_whole(fetch(told := []), truth)
    assert_whole(fetch(download=False), truth)
    assert host.asked == told == []


def test_nothing_is_downloaded_unless_the_file_says_so(host):
    with pytest.raises(InputError, match="write download = true"):
        Abide(root="data").load(Request((), Path("cache")))
    assert (host.asked, Path("data").exists()) == ([], False)


def test_only_what_the_folder_lacks_is_fetched(host, truth):
    fetch()
    (FOLDER / THIRD).unlink()
    (FOLDER / "50001").mkdir()
    shutil.move(FOLDER / "UM_1_0050001_rois_ho.1D", FOLDER / "50001")
    host.asked.clear()
    assert sorted(fetch(root="data/ABIDE_pcp").subjects) == [str(50001 + row) for row in range(5)]
    assert host.asked == [(THIRD, 0)]


def test_other_subjects_in_the_folder_stay_out_of_the_cohort(truth):
    assert len(fetch(quality_checked=False).subjects) == 6
    assert_whole(fetch(), truth)


@pytest.mark.filterwarnings("ignore:loadtxt")
@pytest.mark.parametrize("name", [TABLE, THIRD])
@pytest.mark.parametrize("fault", [500, 503, "hang up", "cut", b"", b"<html>\n<p>Sign in to use the network</p>\n"])
def test_a_passing_fault_is_overcome(host, truth, name, fault):
    host.faults[name] = [fault, fault]
    assert_whole(fetch(), truth)
    assert next(Path("data").rglob(name)).read_bytes() == host.content(name)


def test_a_broken_download_is_resumed_within_the_file_by_the_next_run(host, truth):
    host.faults[THIRD] = ["cut", *[503] * 4]
    with pytest.raises(InputError, match=rf"download: cannot fetch {THIRD} .*HTTP 503.*run the same command"):
        fetch()
    arrived = {file.name for file in FOLDER.iterdir()}
    assert THIRD not in arrived
    host.asked.clear()
    assert_whole(fetch(), truth)
    assert dict(host.asked)[THIRD] > len(host.content(THIRD)) / 2
    assert not arrived & {TABLE, *dict(host.asked)}


@pytest.mark.parametrize("name", [TABLE, THIRD])
@pytest.mark.parametrize("damage", [lambda whole: whole[:-2], lambda whole: whole[:-60] + b"\n"], ids=["end", "row"])
def test_a_file_that_stays_damaged_is_named_and_not_kept(host, name, damage):
    host.faults[name] = [damage(host.content(name))] * 3
    with pytest.raises(InputError, match=f"cannot fetch {name} .* arrived damaged"):
        fetch()
    assert not list(Path("data").rglob(name))


@pytest.mark.parametrize("status", [403, 404])
def test_a_subject_whom_the_host_lacks_is_refused_after_the_others_have_arrived(host, truth, status):
    host.faults["UM_1_0050001_rois_ho.1D"] = [status]
    with pytest.raises(InputError, match='for subject "50001", so the cohort is incomplete'):
        fetch()
    assert len(list(FOLDER.iterdir())) == 4
    assert_whole(fetch(), truth)


def test_a_host_that_is_down_is_not_asked_for_every_subject(host, simulate):
    host.release(simulate(subjects=60, time=5))
    host.faults.update({path.rpartition("/")[2]: ["hang up"] * 3 for path in host.files if path.endswith("1D")})
    with pytest.raises(InputError, match="the connection failed"):
        fetch()
    assert len(dict(host.asked)) < 30


def test_a_file_name_in_the_table_cannot_lead_out_of_the_folder(host):
    host.files[f"/{TABLE}"] = host.content(TABLE).replace(b"UM_1_0050003", b"../UM_1_0050003")
    with pytest.raises(InputError, match="does not name the subjects' files"):
        fetch()
    assert set(dict(host.asked)) == {TABLE}


def test_two_runs_at_once_fetch_each_file_once(host, truth):
    def run(cache):
        return Abide(root="data", download=True).load(Request((), Path(cache)))

    with ThreadPoolExecutor(2) as pool:
        for cohort in pool.map(run, "ab"):
            assert_whole(cohort, truth)
    assert len(host.asked) == 6


def test_a_table_of_features_needs_only_the_phenotypes(host):
    Path("thickness.csv").write_text("SUB_ID,left,right\n50001,2.5,2.6\n50002,2.4,2.3\n")
    assert fetch(features="thickness.csv").subjects == ["50001", "50002"]
    assert host.asked == [(TABLE, 0)]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"atlas": "schaefer"}, 'atlas: ABIDE has no atlas "schaefer". Choose from "ho", "aal"'),
        ({"strategy": "../x"}, "strategy: ABIDE has no"),
        ({"download": False, "quality_checked": True}, "quality_checked: it chooses whose time series to download"),
        ({"features": "volumes.csv", "quality_checked": True}, "quality_checked: .* choose subjects with `where`"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(host, options, fault):
    with pytest.raises(InputError, match=fault):
        fetch(**options)
    assert host.asked == []


def checksum_of_download():
    with pytest.raises(InputError, match=r"checksum: .* are not those") as caught:
        fetch(checksum="")
    return re.search(r'checksum = "(\w+)"', str(caught.value))[1]


@pytest.mark.parametrize("file", [FOLDER / THIRD, FOLDER.parents[1] / TABLE], ids=["series", "table"])
def test_the_checksum_ignores_line_endings_and_refuses_a_file_that_lacks_whole_lines(truth, file):
    checksum, lines = checksum_of_download(), file.read_bytes().splitlines()
    file.write_bytes(b"".join(line + b"\r\n" for line in lines))
    assert_whole(fetch(checksum=checksum), truth)
    file.write_bytes(b"".join(line + b"\n" for line in lines[:-3]))
    with pytest.raises(InputError, match="checksum: "):
        fetch(checksum=checksum)


def test_the_checksum_refuses_an_absent_subject_without_a_download():
    checksum = checksum_of_download()
    (FOLDER / THIRD).unlink()
    with pytest.raises(InputError, match="checksum: the table and the 4 subjects' files"):
        fetch(checksum=checksum, download=False)


@pytest.mark.parametrize(("view", "kept"), [({"volumes": 9}, True), ({"atlas": "ho"}, True), ({"atlas": "ez"}, False)])
def test_only_a_view_of_the_same_files_inherits_the_checksum(view, kept):
    assert ("checksum" in Abide.options_of_view({"atlas": "ho", "checksum": "0"}, view)) == kept


@pytest.mark.parametrize("position", range(7))
def test_the_addresses_are_nilearns_own_and_the_files_lie_where_it_looks(host, monkeypatch, position):
    """Each request is recorded, and then sent to the local server for some file of the same kind."""
    from nilearn.datasets import fetch_abide_pcp

    options = {option: values[position % len(values)] for option, values in RELEASED.items()}
    addresses, send = [], requests.Session.send

    def to_local_server(session, request, **keywords):
        addresses.append(request.url)
        path = TABLE if request.url.endswith(TABLE) else f"Outputs/cpac/filt_noglobal/rois_ho/{THIRD}"
        request.url = f"http://127.0.0.1:{host.server_port}/{path}"
        return send(session, request, **keywords)

    monkeypatch.setattr(requests.Session, "send", to_local_server)
    monkeypatch.delenv(download.MIRROR)
    fetch(**options)
    pipeline, strategy, atlas = options.values()
    base = "https://s3.amazonaws.com/fcp-indi/data/Projects/ABIDE_Initiative"
    series = [f"{base}/Outputs/{pipeline}/{strategy}/rois_{atlas}/UM_1_005000{n}_rois_{atlas}.1D" for n in range(1, 6)]
    assert sorted(addresses) == [*series, f"{base}/{TABLE}"]
    filtered, regressed = not strategy.startswith("no"), "noglobal" not in strategy
    fetch_abide_pcp("data", None, pipeline, filtered, regressed, [f"rois_{atlas}"], verbose=0)
    assert len(addresses) == 6


@pytest.mark.parametrize(("checked", "count"), [(True, 871), (False, 1035)])
def test_the_real_table_gives_the_subjects_that_nilearn_picks(data, checked, count):
    from nilearn.datasets import fetch_abide_pcp

    Path("ABIDE_pcp").mkdir()
    table = Path(shutil.copy(data / "abide/ABIDE_pcp" / TABLE, "ABIDE_pcp"))
    picked = fetch_abide_pcp(".", derivatives=[], quality_checked=checked, verbose=0).phenotypic
    assert list(released_scans(table, quality_checked=checked).values()) == list(picked.FILE_ID)
    assert len(picked) == count


def test_the_example_runs_in_two_commands_and_takes_more_atlases_and_models(host, simulate, thorough):
    def command(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    host.release(simulate(subjects=60), atlases=("ho", "aal", "cc200"))
    assert command("init", "--example", "abide").exit_code == 0
    refused = command("bench")
    assert refused.exit_code == 2
    assert re.search(r"CC BY-NC-SA.*view ho: 6 of 60 files.*60 of 60 files.*checksum", refused.stderr, re.DOTALL)

    pinned = re.compile(r'checksum = "\w+"')
    text = pinned.sub(pinned.search(refused.stderr)[0], Path("benchmarks.toml").read_text())
    text = re.sub(r"(?m)^# (\[models\.\w+\]|\w+ = .*)$", r"\1", text)
    Path("benchmarks.toml").write_text(text if thorough else text.replace("folds = 10", "folds = 2"))
    with pytest.warns(UserWarning, match="CC BY-NC-SA"):
        results = harness.bench(jobs=1)
    assert not results.failures
    assert {"krr", "tangent", "combat", "site-and-krr", "atlas[aal]", "atlas[cc200]", "mine"} < set(
        results.scores.model
    )
