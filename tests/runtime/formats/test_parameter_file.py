import csv

import pytest

from animgraph.runtime import AnimGraphError, Parameter, load_parameter_keys
from animgraph.runtime.formats.parameter_file import save_parameter_keys
from animgraph.runtime.formats.text_files import write_csv

PARAMETERS = {
    "speed": Parameter("number"),
    "count": Parameter("integer", minimum=0),
    "jump": Parameter("trigger"),
    "aim": Parameter("vector"),
    "mood": Parameter("choice", choices=("calm", "Angry")),
}


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
    return load_parameter_keys(tmp_path / "p.csv", PARAMETERS)


def test_every_type_is_read_and_an_empty_cell_is_no_key(tmp_path):
    text = 'frame,speed,count,jump,aim,mood\n10,1e-1,,yes,"(1, 2, 3)",angry\n-1.5,2,3,FALSE,0 0.5 0\n'
    assert load(tmp_path, text) == {
        "speed": {-1.5: 2, 10: 0.1},
        "count": {-1.5: 3},
        "jump": {-1.5: False, 10: True},
        "aim": {-1.5: (0, 0.5, 0), 10: (1, 2, 3)},
        "mood": {10: 1},
    }


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("frame;speed\r\n1;0,5\r\n20;1,250\r\n", "utf-8-sig"),
        ("frame\tspeed\n1\t0.5\n20\t1.25\n", "utf-16"),
        ("Shot 12,,\n\n Speed , FRAME ,\n0.5,1,\n,,\n# later\n1.25,20,\n", "utf-8"),
        ('sep=;\n"frame";"speed"\r"1";"0.5"\r"20.0";"+1.25"', "utf-8"),
        ('Frame,1 to 20\n"Take 5\nframe,speed\n1,0.5\nframe,speed\n20,1.25\n\x1a', "cp1252"),
        ("# frame,speed\n1.0e+00,5.0e-01\n2.0e+01,1.25e+00\n", "utf-8"),
        ("# frame, speed\nframe|speed\n1|\uff10\uff0e\uff15\n20|'1.25\n", "utf-16-be"),
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding) == {"speed": {1: 0.5, 20: 1.25}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names a 'frame' column"),
        ("frame,speed\n", "no parameter values"),
        ("frame,sped\n1,2", "column 'sped' is not one of the graph's parameters; did you mean 'speed'?"),
        ("frame,speed,Speed\n1,2,3", "two columns for 'speed'"),
        ("frame,speed\n1,2\n2,fast", "line 3: 'speed' must be a number, not \"fast\""),
        ("frame,speed\n1,nan", "line 2: 'speed' must be a number"),
        ("frame,speed\n,2", "line 2: 'frame' must be a number"),
        ("frame,speed\n1e9,2", "line 2: 'frame' must be at most"),
        ("frame,speed\n1,2\n1,3", "line 3: 'speed' already has another value on frame 1"),
        ("frame,speed\n1,2,5", "line 2: '5' is in a column that has no name"),
        ("frame;speed\n1;1,250", "could mean 1250 or 1.250"),
        ("frame;speed\n1.200;0,5", "leave out thousands separators"),
        ("frame;count\n1;1\xa0200", "line 2: 'count' is \"1\xa0200\"; leave out thousands separators"),
        ("Shot\n\nframe,Remarks\n1,x", "line 3: column 'Remarks' is not one"),
        ("frame,speed\n1,2\n#REF!,3", "line 3: 'frame' must be a number"),
        ('frame,speed\n1,"2\n2,3\n3,4', "line 2: 'speed' must be a number"),
        ("PK\3\4\0\0", "save a workbook as CSV"),
        ("frame,speed\n1,\0", "line 2 holds a NUL character"),
        ("frame,count\n1,-1", "'count' must be at least 0"),
        ("frame,jump\n1,maybe", "'jump' must be true or false"),
        ("frame,aim\n1,1 2", "'aim' must be a list of three numbers"),
        ("frame,mood\n1,clam", "did you mean 'calm'?"),
    ],
)
def test_an_error_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(AnimGraphError) as error:
        load(tmp_path, text)
    assert message in str(error.value)


def test_booleans_are_read_in_the_words_of_other_spreadsheets(tmp_path):
    text = "frame;jump\n1;WAHR\n2;Faux\n3;TRUE\n4;No\n5;1\n"
    assert list(load(tmp_path, text)["jump"].values()) == [True, False, True, False, True]


def test_a_choice_that_starts_like_a_comment_is_not_skipped(tmp_path):
    (tmp_path / "p.csv").write_text("take,frame\n#1,1\n# a note\n#2,5\n")
    declared = {"take": Parameter("choice", choices=("#1", "#2"))}
    assert load_parameter_keys(tmp_path / "p.csv", declared) == {"take": {1: 0, 5: 1}}


NOT_TEXT = [
    "=A1",
    "+x",
    "-x",
    "@x",
    "\tx",
    " =1",
    "'x",
    "#N/A",
    "007",
    "1e5",
    "1-2",
    "12:30",
    "Mar 1",
    "TRUE",
    "(5)",
]
TEXT = [
    "walk",
    "Walk",
    "walk ",
    "2hand",
    "may",
    "e1",
    'a "b"',
    "a\\",
    "a;=b",
    "a,b",
    "a\nb",
    "速さ",
    "frame",
    "Frame",
]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "t.csv", [NOT_TEXT, TEXT, [-1.0, 0.25, 10, True, None]])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [[f"'{name}" for name in NOT_TEXT], TEXT, ["-1", "0.25", "10", "true", ""]]


def test_any_name_comes_back_as_a_column_and_as_a_choice(tmp_path):
    names = (*NOT_TEXT, *TEXT, "x")
    declared = dict.fromkeys(names, Parameter("choice", choices=names))
    keys = {name: {index: index, 100: 0} for index, name in enumerate(names)}
    save_parameter_keys(tmp_path / "p.csv", declared, keys)
    assert load_parameter_keys(tmp_path / "p.csv", declared) == keys


def test_a_column_of_remarks_is_passed_over_unless_it_could_be_a_parameter(tmp_path):
    text = 'frame,Notes,speed\n1,"sets off, slowly",0\n,second act,\n9,take 2,1\n'
    assert load(tmp_path, text) == {"speed": {1: 0, 9: 1}}
    for heading, cell in (("pace", "1,5"), ("leap", "yes"), ("temper", "calm"), ("moods", "cross")):
        with pytest.raises(AnimGraphError, match=f"column '{heading}' is not one"):
            load(tmp_path, f"frame;speed;{heading}\n1;0;{cell}\n")
