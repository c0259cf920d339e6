import csv

import numpy as np
import pytest

from keras_pointgraph import InputError, PointCloud, read, write
from keras_pointgraph.io import read_labels, rows, text
from keras_pointgraph.io.text import read_table

POINTS = [[1.5, 2, 3], [4, 5.25, -6]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="scan.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("seed", range(150))
def test_every_way_of_saving_a_table_reads_the_same(saved, seed, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 700)
    monkeypatch.setattr(rows, "_ARROW_AFTER", seed % 2 * 1000)
    remarks = [[], [], [""], ["# 1 2 3"]] if seed % 3 == 0 else [[]]
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    count, colored = pick(1, 2, 40), pick(True, False)
    points = rng.normal(size=(count, 3)) * pick(1e-7, 1, 1e3) + pick(0, 5e6)
    colors = rng.integers(256, size=(count, 3))
    separator = pick(" ", "   ", "\t", ",", ", ", ";")
    decimal, quote, end = "." if "," in separator else pick(".", ","), pick("", "", '"'), pick("", "", separator)
    lines = []
    for point, color in zip(points.tolist(), colors.tolist(), strict=True):
        cells = [repr(value).replace(".", decimal) for value in point + color * colored]
        lines += [separator.join(quote + cell + quote for cell in cells) + end] + pick(*remarks)
    names = separator.join(pick("x y z red green blue", "X Y Z R G B").split()[: 3 + 3 * colored])
    top = pick([], ["Site 4, north wall"], ["// by hand"]) + pick([], [names], ["//" + names], ["# " + names])
    content = pick("", "\ufeff") + pick("\n", "\r\n", "\r").join(top + pick([], [str(count)]) + lines + pick([], [""]))
    cloud = read(saved(content, pick("a.xyz", "a.PTS", "a.txt", "a.Csv")))
    np.testing.assert_array_equal(cloud.points, points)
    assert not cloud.attributes
    assert np.array_equal(np.rint(cloud.colors * 255), colors) if colored else cloud.colors is None


@pytest.mark.parametrize(
    "content",
    [
        "z,id,X (m),y\n3,a,1.5,2\n-6,b,4,5.25\n",
        ",x,y,z\n0,1.5,2,3\n1,4,5.25,-6\n,,,\n",
        "Point;Easting;Northing;Elevation\n1;1,5;2;3\n2;4;5,25;-6\n",
        "# x y z\n1.5,2,3 # first\n4,5.25,-6\n",
        "1.5\t\t2 3\n4\t5.25\t\t-6\n",
        "# id x y z\n7 1.5 2 3\n9 4 5.25 -6\n",
        "# x y z in metres\n1.5 2 3\n4 5.25 -6\n",
        "X (m) Y (m) Z (m)\n1.5 2 3\n4 5.25 -6\n",
        "x\t\ty\tz\n1.5\t2\t\t3\n4\t5.25\t-6\n",
        "tree name\tx\ty\tz\nold oak\t1.5\t2\t3\n\t4\t5.25\t-6\n",
        "1\n1.5 2 3\n1\n4 5.25 -6\n",
        "1.5 2 3 tree\n4 5.25 -6 pole\n",
        'x,y,z,note\n1.5,2,3,"two\nlines"\n4,5.25,-6,5" pipe\n',
    ],
)
def test_other_layouts(saved, content):
    assert read(saved(content)).points.tolist() == POINTS


@pytest.mark.parametrize(
    ("rest", "has"),
    [
        ("10 20 30", "colors"),
        ("0 0.6 -0.8", "normals"),
        ("0 0.6 -0.8 10 20 30", "colors normals"),
        ("10 20 30 0 0.6 -0.8", "colors normals"),
        ("-1035 10 20 30", "colors column_4"),
        ("0 0.6 -0.8 12.0", "normals column_7"),
        ("7", "column_4"),
    ],
)
def test_columns_without_a_header(saved, rest, has):
    cloud = read(saved(f"1.5 2 3 {rest}\n4 5 6 {rest}\n"))
    found = [name for name in ("colors", "normals", "labels") if getattr(cloud, name) is not None]
    assert found + list(cloud.attributes) == has.split()


@pytest.mark.parametrize("columns", ["x y z label _", "x,y,z,Label,_", ["x", "y", "z", "label", "_"]])
def test_columns_make_any_extension_text(saved, columns):
    cloud = read(saved("#File format: x y z id confidence\n1.5 2 3 1004.0 2\n4 5.25 -6 7 2\n", "a.conf"), columns)
    assert (cloud.points.tolist(), cloud.labels.tolist(), cloud.attributes) == (POINTS, [1004, 7], {})


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("1 2 3 0.1 0.5 0.2\n", None, "ambiguous: colour, normals.*columns="),
        ("1.5 2 3 200 210 220 4\n" * 60, None, "colour and a label"),
        ("".join(f"{row} 1.5 2.5 3.5\n" for row in range(20)), None, "point number"),
        ("no,east,north,up\n1,2,3,4\n", None, "header on line 1"),
        ("1 2 3\n", "x y z label", "has 3 columns, but columns= names 4"),
        ("1 2 3\n", "x y _", "lacks x, y or z"),
        ("1 2\n3 4\n", None, "needs x, y and z"),
        ("1 2 3\n4 5 6\n\n7 8\n", None, "line 4 .* 2 values, not 3"),
        ("1 2 abc\n4 5 6\n", None, "line 1 has 'abc' in column 3"),
        ("1 2 3\n4 inf 6\n", None, "line 2 has an infinite"),
        ("x,y,z\n#DIV/0!,2,3\n4,5,6\n", None, "line 2 has '#DIV/0!'"),
        ("x,y,z\n1,5,2,5,3,5\n", None, "decimal commas"),
        ("1.5;2;3\n1,234;5;6\n", None, "line 2 has '1,234'.*one mark"),
        ("3\n1 2 3\n", None, "promises 3 points, but 1 follow"),
        ("9000000000\n1 2 3\n", None, "the limit is 500,000,000"),
        ("x,y,z\n", None, "no points"),
        ("Dear reader\n", None, "line 1 .* is not x, y and z"),
        ("1 2 3\n".encode("utf-16"), None, "UTF-16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_text_is_explained(saved, content, columns, message):
    with pytest.raises(InputError, match=f"scan.txt: .*{message}"):
        read(saved(content), columns)


def test_missing_values_keep_their_rows(saved):
    points = read(saved("x,y,z\n1,2,3\n,2,3\n#N/A,NaN,3\n")).points
    assert np.isnan(points).sum(axis=1).tolist() == [0, 1, 2]


def test_damaged_rows_can_be_skipped(saved, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 200)
    monkeypatch.setattr(rows, "_ARROW_AFTER", 10)
    lines = [f"{row}.5 2.0 3.0 10 20 30" for row in range(100)]
    lines[30], lines[90] = "1.5 2.0 3.0 185\x00187 182", "1.5 2.0 3.0 103.0\x100000 1 2"
    path = saved("\n".join(lines))
    table, skipped = read_table(path, skip_damaged=True)
    assert (table.shape, table.dtype, skipped) == ((98, 6), np.float64, [31, 91])
    with pytest.raises(InputError, match="line 31"):
        read_table(path)


def test_text_stays_text_in_a_csv(tmp_path):
    notes = ["=1+1", "007", 'a, "b"\nc', "'-5", "@x", "café #1"]
    path = write(tmp_path / "a.csv", PointCloud(np.full((6, 3), -1.5), attributes={"=note": notes}))
    with path.open(newline="", encoding="utf-8") as file:
        cells = [row[3] for row in csv.reader(file)]
    assert cells == ["'=note", "'=1+1", "007", 'a, "b"\nc', "''-5", "'@x", "café #1"]
    assert read(path).attributes["=note"].tolist() == notes


def test_label_files(saved, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[3], [-1]], np.int16))
    for path in tmp_path / "a.npy", saved("3\n-1\n", "a.seg"), saved("\ufefflabel\r\n3.0\r\n-1\r\n\r\n", "a.labels"):
        labels = read_labels(path)
        assert (labels.tolist(), labels.dtype) == ([3, -1], np.int64)
    for content, message in ("1\ntree\n", "line 2"), ("1\n2.5\n", "2.5"), ("1 2\n", "2 values"), ("\n", "no labels"):
        with pytest.raises(InputError, match=message):
            read_labels(saved(content))
