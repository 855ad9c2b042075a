import numpy as np
import pandas as pd
import pytest

import harness
from harness.cohort.atlas import atlas_of_cohort, atlas_of_table, schaefer_networks
from harness.cohort.atlas_table import read_atlas_table

NAMES = ["Insula L", "Insula R", "Precuneus", "Thalamus"]
TABLE = pd.DataFrame(
    {
        "name": NAMES,
        "network": ["Salience", "Salience", "Default", None],
        "x": [-39.5, 39.25, 0, 10],
        "y": [6, 6, -56, -18],
        "z": [2, 2, 48, 7],
    }
)
EXPECTED = [
    ("Insula L", "Salience", (-39.5, 6, 2)),
    ("Insula R", "Salience", (39.25, 6, 2)),
    ("Precuneus", "Default", (0, -56, 48)),
    ("Thalamus", None, (10, -18, 7)),
]


@pytest.fixture
def read(tmp_path):
    def atlas(table, own=None, count=4, name="atlas.csv", **options):
        path = tmp_path / name
        table.to_excel(path, index=False) if name.endswith("xlsx") else table.to_csv(path, index=False, **options)
        return atlas_of_table(read_atlas_table(path, "utf-8-sig", ""), own, count)

    return atlas


def rows(atlas):
    return [(region.name, region.network, region.xyz) for region in atlas.regions]


@pytest.mark.parametrize(
    "form", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}, {"name": "atlas.xlsx"}]
)
def test_the_table_is_read_as_people_save_it(read, form):
    assert rows(read(TABLE.rename(columns=str.upper), **form)) == EXPECTED


def test_rows_are_matched_by_name_whatever_their_order_and_a_background_is_passed_over(read):
    table = pd.concat([pd.DataFrame({"name": ["Background"]}), TABLE[::-1]])
    atlas = read(table, ["insula_L", "insula_R", "#Precuneus", "THALAMUS"])
    assert (rows(atlas), atlas.doubt) == (EXPECTED, "")


@pytest.mark.parametrize(("own", "doubted"), [(["ROI_1", "ROI_2", "ROI_3", "ROI_4"], False), (list("wxyz"), True)])
def test_rows_are_taken_in_order_where_no_name_matches_and_real_names_raise_a_doubt(read, own, doubted):
    atlas = read(TABLE, own)
    assert (rows(atlas), '"Insula L" is "w"' in atlas.doubt) == (EXPECTED, doubted)


def test_repeated_names_and_numbered_networks_keep_their_rows(read):
    table = pd.DataFrame({"name": ["Insula", "Insula", "Pole", "Pole"], "network": [7, 7, None, 2]})
    assert [row[:2] for row in rows(read(table, table["name"]))] == [
        ("Insula", "7"), ("Insula", "7"), ("Pole", None), ("Pole", "2")
    ]  # fmt: skip


def test_spellings_of_one_network_are_joined(read):
    atlas = read(TABLE.assign(network=["DMN", "dmn", "DMN.", "DMN"]))
    assert {region.network for region in atlas.regions} == {"DMN"}


def test_schaefers_table_of_centroids_needs_no_column_of_networks(read):
    names = ["7Networks_LH_Vis_1", "7Networks_LH_Default_PFC_2", "7Networks_RH_Vis_1", "7Networks_RH_Default_Par_1"]
    table = pd.DataFrame({"ROI Label": [1, 2, 3, 4], "ROI Name": names, "R": -26, "A": -34, "S": -18})
    assert rows(read(table))[1] == (names[1], "Default", (-26, -34, -18))


@pytest.mark.parametrize(
    ("table", "own", "words"),
    [
        (TABLE[:3], None, 'names 3 regions, starting with "Insula L", and the connectomes have 4'),
        (TABLE, [*NAMES[:3], "Talamus"], 'no row for the dataset\'s region "Talamus". Did you mean "Thalamus"'),
        (pd.concat([TABLE, TABLE[:1]]), NAMES, 'several regions or rows are called "Insula L"'),
        (TABLE.assign(index=[2, 1, 3, 4]), None, 'not in the order of its column "index"'),
        (TABLE.rename(columns={"network": "netwrok"}), None, 'no column "network"'),
        (TABLE.rename(columns={"name": "title"}), None, 'no column "name"'),
        (TABLE.drop(columns="z"), None, 'not all of "x", "y" and "z"'),
        (TABLE.assign(y=[6, None, 1, 1]), None, 'no place in a brain for "Insula R"'),
        (TABLE.assign(y=[6, 6, "left", 1]), None, 'no place in a brain for "Precuneus"'),
        (TABLE.assign(y=[6, 6, 1, 9999]), None, 'no place in a brain for "Thalamus"'),
    ],
)
def test_a_table_that_could_mislabel_a_region_is_refused(read, table, own, words):
    with pytest.raises(harness.InputError, match=words):
        read(table, own)


def test_there_is_a_limit_to_the_networks(read):
    with pytest.raises(harness.InputError, match="101 networks, and the limit is 100"):
        read(pd.DataFrame({"name": range(101), "network": range(101)}), count=101)


@pytest.mark.parametrize(
    ("names", "networks"),
    [
        (["17Networks_RH_DefaultA_PFCm_2", "17networks_LH_Aud_ST_1", "Left-Thalamus"], ["DefaultA", "Aud", None]),
        (["LH_Vis_1", "RH_SalVentAttn_Med_3", "LH_Hippocampus"], ["Vis", "SalVentAttn", None]),
        (["LH_Thalamus_1", "RH_Thalamus_1"], [None, None]),
        (["LH_Vis_1", "Insula", "Precuneus"], [None, None, None]),
    ],
)
def test_only_schaefers_labels_name_their_networks(names, networks):
    assert schaefer_networks(names) == networks


def test_a_plugin_must_give_a_network_for_each_region():
    cohort = harness.Cohort(["a"], np.zeros((1, 3), np.float32), pd.DataFrame(), networks=["Vis", "Vis"])
    with pytest.raises(harness.InputError, match="for each of 3 regions"):
        atlas_of_cohort(cohort, 3)


def test_a_fault_names_the_key_before_any_fit(study):
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"', dataset='atlas_labels = "absent.tsv"')
    assert 'datasets.cohort.atlas_labels: no file "absent.tsv"' in study.refusal()
