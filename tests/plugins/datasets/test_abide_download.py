"""Downloads simulated files through nilearn, from a server on this machine."""

import re
import shutil
import socket
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from typer.testing import CliRunner

import harness
from harness import InputError, Request
from harness.cli.commands import app
from harness_plugins.datasets.abide import Abide, download
from harness_plugins.datasets.abide.release import RELEASED, TABLE, released_scans

RATERS = ["qc_rater_1", "qc_anat_rater_2", "qc_func_rater_2", "qc_anat_rater_3", "qc_func_rater_3"]
FOLDER = Path("data/ABIDE_pcp/cpac/filt_noglobal")
THIRD = "UM_1_0050003_rois_ho.1D"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, name = self.server, self.path.rpartition("/")[2]
        start = int(re.sub(r"\D", "", self.headers.get("Range", "0")))
        host.asked.append((name, start))
        answer = host.faults[name].pop(0) if host.faults[name] else host.files.get(self.path, 404)
        if isinstance(answer, int):
            return self.send_error(answer)
        if answer == "hang up":
            return None
        whole = host.files[self.path] if answer == "cut" else answer
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(whole) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(whole) - 1}/{len(whole)}")
        self.end_headers()
        # It is cut at the end of a line, so that what has arrived looks like a whole file.
        self.wfile.write(whole[start : whole.rindex(b"\n", 0, -1) + 1 if answer == "cut" else None])
        return None

    def log_message(self, *arguments):
        pass


class Host(ThreadingHTTPServer):
    """`faults` has, by file name, the next answers: a status, other content, "cut" or "hang up"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.faults, self.asked = {}, defaultdict(list), []

    def release(self, truth, atlases=("ho",)):
        """Subjects 50001 and up have the simulated series. Two more have none, or fail the quality checks."""
        random, count = np.random.default_rng(0), len(truth.series) + 2
        table = pd.DataFrame({"SUB_ID": 50001 + np.arange(count), "SITE_ID": np.resize(["UM_1", "UM_1", "NYU"], count)})
        table = table.assign(
            FILE_ID=[f"UM_1_00{subject}" for subject in table.SUB_ID[:-1]] + ["no_filename"],
            AGE_AT_SCAN=random.uniform(8, 40, count).round(2),
            SEX=random.integers(1, 3, count),
            DX_GROUP=np.resize([1, 2], count),
            func_mean_fd=random.uniform(0.05, 0.3, count),
            MEDICATION_NAME="one, and another",
            **dict.fromkeys(RATERS, "OK"),
        )
        table.loc[count - 2, "qc_func_rater_3"] = "fail"
        self.files[f"/{TABLE}"] = table.to_csv(lineterminator="\n").encode()
        for fewer, atlas in enumerate(atlases):
            for file_id, series in zip(table.FILE_ID, [*truth.series, truth.series[0] ** 3], strict=False):
                rows = [[f"#{region + 1}" for region in range(truth.regions - fewer)], *series[:, fewer:].tolist()]
                path = f"/Outputs/cpac/filt_noglobal/rois_{atlas}/{file_id}_rois_{atlas}.1D"
                self.files[path] = "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()

    def content(self, name):
        return next(content for path, content in self.files.items() if path.endswith(name))


@pytest.fixture
def truth(simulate):
    return simulate(subjects=5, time=200)


@pytest.fixture(autouse=True)
def host(truth, tmp_path, monkeypatch):
    """Nothing but this server can be reached, whatever the code under test does."""
    find = socket.getaddrinfo

    def only_ours(name, port, *arguments):
        assert (name, port) == server.server_address
        return find(name, port, *arguments)

    with Host() as server:
        server.release(truth)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(socket, "getaddrinfo", only_ours)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv(download.MIRROR, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(download, "_SECONDS_BEFORE_ATTEMPTS", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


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
        ({"download": False, "quality_checked": True}, "quality_checked: it chooses whom to download"),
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
