"""A server on this machine that stands in for ABIDE's host, with simulated files."""

import contextlib
import re
import socket
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from harness_plugins.datasets.abide import download
from harness_plugins.datasets.abide.release import TABLE

RATERS = ["qc_rater_1", "qc_anat_rater_2", "qc_func_rater_2", "qc_anat_rater_3", "qc_func_rater_3"]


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


@contextlib.contextmanager
def serving(monkeypatch):
    """Nothing but this server can be reached, whatever the code under test does."""
    find = socket.getaddrinfo

    def only_ours(name, port, *arguments):
        assert (name, port) == server.server_address
        return find(name, port, *arguments)

    with Host() as server:
        monkeypatch.setattr(socket, "getaddrinfo", only_ours)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv(download.MIRROR, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(download, "_SECONDS_BEFORE_ATTEMPTS", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
