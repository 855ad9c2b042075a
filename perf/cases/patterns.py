"""`explain` with its null through the whole command, against the plain run."""

from functools import partial

from ..inputs.cohorts import NESTED, bench, write_cohort
from ..measure import Case, Setting

_NETWORKS = 17


def _write_with_networks(setting: Setting) -> None:
    write_cohort("hcp", setting, preset="hcp")
    regions, start = 25 if setting.small else 419, setting.folder / "hcp.toml"
    rows = (f"region {one + 1},network {one * _NETWORKS // regions + 1}\n" for one in range(regions))
    (setting.folder / "atlas.csv").write_text("name,network\n" + "".join(rows))
    start.write_text(start.read_text().replace("[benchmarks.", 'atlas_labels = "atlas.csv"\n[benchmarks.'))


CASES = [
    Case(
        "explain with its null, KRR, HCP-size, 17 networks, whole command",
        "under 10 times as long (0.1x)",
        partial(bench, "hcp", f'{NESTED}\nexplain = "krr"'),
        partial(bench, "hcp", NESTED),
        "the same without explain",
        prepare=_write_with_networks,
        rounds=1,
    ),
]
