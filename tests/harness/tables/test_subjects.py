import pytest

from harness import InputError, read_subjects


@pytest.mark.parametrize(
    "content",
    [
        "50003\n50004\n50005\n",
        "\ufeff50003\r\n\r\n 50004 \r\n50005",
        "50003 50004 50005\n",
        "50003,50004,50005",
        "SUB_ID\n50003\n50004\n50005\n",
        'Subject ID\n"50003"\n"50004"\n"50005"\n',
        "# kept after quality control\n50003,\n50004,\n50005,\n",
        ",eid,reason\n0,50003,moved\n1,50004,\n2,50005,ill\n",
        "Subjects excluded in 2024\nsubject\n50003\n50004\n50005\n",
        "Too much motion\n50003\n50004\n50005\n",
        "50003,0\n50004,0\n50005,0\n",
        '"","x"\n"1",50003\n"2",50004\n"3",50005\n',
        '"x"\n"1" 50003\n"2" 50004\n"3" 50005\n',
        ",0\n0,50003\n1,50004\n2,50005\n",
        "subject,reason\n50003\n50004,moved a lot\n50005\n",
        '"x"\n50003\n50004\n50005\n',
        "0\n50003\n50004\n50005\n",
        "50003 # motion\n50004\n50005  # ill\n",
        "5.000300000000000000e+04\n5.000400000000000000e+04\n5.000500000000000000e+04\n",
    ],
)
def test_every_spelling_gives_the_same_subjects(tmp_path, content):
    (tmp_path / "list.txt").write_text(content, "utf-8", newline="")
    assert read_subjects(tmp_path / "list.txt") == ["50003", "50004", "50005"]


@pytest.mark.parametrize("names", [[], ["ann"], ["ann", "bob"], ["pilot", "s1", "s2"], ["V1", "V2"], ["007", "7", "7"]])
def test_identifiers_are_kept_as_written(tmp_path, names):
    (tmp_path / "list.txt").write_text("\n".join(names))
    assert read_subjects(tmp_path / "list.txt") == names


def test_several_columns_without_a_heading_are_refused(tmp_path):
    (tmp_path / "list.txt").write_text("1,50003\n2,50004\n")
    with pytest.raises(InputError, match="not one identifier"):
        read_subjects(tmp_path / "list.txt")


def test_a_misspelt_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "subjects.txt").touch()
    with pytest.raises(InputError, match=r'does not exist. Did you mean "subjects\.txt"'):
        read_subjects(tmp_path / "subject.txt")


def test_a_file_of_another_kind_is_not_blamed_on_its_encoding(tmp_path):
    (tmp_path / "ids.mat").write_bytes(b"MATLAB\0\xff")
    with pytest.raises(InputError, match=r"Save it as text .* Stata"):
        read_subjects(tmp_path / "ids.mat")
