"""Tables and event files as people save them."""

import numpy as np
import pytest
import samples

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.plain_rows import parse_plain_rows
from sftrack_ros.recordings.recording import open_recording
from sftrack_ros.recordings.tables import Table

TWO = [(1500, 20, 3, 1), (2500, 4, 50, 0)]


def saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / "a.csv"


def read(path, **options):
    return np.concatenate(list(open_recording(path, **options))).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,p\n1500,20,3,1\n2500,4,50,0",
        "\ufeffPolarity;Y;X;Time (ms)\r\n1;3;20;1,5\r\n\r\n-1;50;4;2,5\r\n;;;\r\n",
        'My run, day 2\n\nExported,2024\n"t", "x", "y", "p",\n"1500", 20, 3, 1,\n  \n2500.0, 4, 5e1, 0,\n',
        "sep=|\nindex|timestamp_ns|x|y|pol|note\r0|1500000|20|3|1|first\r1|2500000|4|50|0|\r",
        "# timestamp x y polarity\n0.0015  20 3 1\n# a pause\n0.0025 4 50 0 \n",
        "t\tx\ty\tp\ns\tpx\tpx\t-\n0.0015\t20\t3\t1\n0.0025\t4\t50\t\N{MINUS SIGN}1\n",
        "```csv\n20,3,1,1500\n4,50,0,2500\n```\n",
        "t [µs];x;y;p\n1.500,0;20;3;1\n2 500;4;50;0\n",
        'time_us,x,y,p\n"1,500.0",２０,3,1\n"2,500",4,50,0\n',
        "t_ns;x;y;p\n1.500.000;20;3;1\n2.500.000;4;50;0\n",
        "t,x,y,p\n1500,20,3,ON\n2500,4,50,Off\n",
        "1500,20,3,1\n2500\t4\t50\t0\n",
        "t,x,y,on\n1500,20,3,True\n2500,4,50,false\n",
        "1.500000000000000031e-03 2.0e+01 3.0e+00 1.0e+00\n2.500000000000000052e-03 4.0e+00 5.0e+01 0.0e+00\n",
    ],
)
def test_forms_that_mean_the_same(tmp_path, text):
    assert read(saved(tmp_path, text)) == TWO


@pytest.mark.parametrize("order", ["txyp", "xypt", "xytp", "tpxy"])
@pytest.mark.parametrize("span_us", [3000, 100_000])
def test_columns_without_a_header(tmp_path, order, span_us):
    events = samples.random_events(start_us=0, span_us=span_us)
    samples.write_csv(tmp_path / "a.txt", events, order, "", " ")
    assert read(tmp_path / "a.txt", time_unit="us") == events.tolist()


@pytest.mark.parametrize("title", ["%geometry:700,500\n", "700 500\n", "t,x@700,y@500,on\n"])
def test_a_stated_size_is_used(tmp_path, title, caplog):
    recording = open_recording(saved(tmp_path, f"{title}1500,20,3,1\n2500,4,50,0\n"))
    assert (recording.width, recording.height, caplog.messages) == (700, 500, [])


def test_nanoseconds_since_1970_are_recognised(tmp_path):
    assert read(saved(tmp_path, "t,x,y,p\n1700000000000002000,1,2,1\n")) == [(1700000000000002, 1, 2, 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x,y,p\n1,2,3,1\n\n2,n/a,3,1\n", "line 4: 'n/a' is not a number"),
        ("t,x,y,p\n#N/A,2,3,1\n2,2,3,1\n", "line 2: '#N/A' is not a number"),
        ("t,x,y,p\n1,nan,3,1\n", "line 2: a number is NaN"),
        ("t,x,y,p\n1,,3,1\n", "line 2: a cell is empty"),
        ("t,x,y,p\n0,5,2,3,1\n", "line 2: expected 4 cells, found 5"),
        ("1,oops,?,1\n2,2,3,1\n", "line 1: 'oops'"),
        ("t\tx\ty\tp\n1,500\t2\t3\t1\n", "line 2: '1,500' could have decimals or thousands"),
        ("t;x;y;p\n1.500;2;3;1\n", "line 2: '1.500' could have decimals or thousands"),
        ("t;x;y;p\n0,5;2;3;1\n0.75;2;3;1\n", "line 3: '0.75' has a decimal point"),
        ("t,x,y\n1,2,3\n", "one column each of t, x, y and p"),
        ("t,x,y,p\n", "no readable events"),
        ("1,2,3,1,7\n", "5 columns"),
        ("1,1,1,1\n", "cannot tell which columns"),
        ("t,x,y,p\n10.5,2,3,1\n9000.5,2,3,1\n", "unit of time is unclear"),
        ("t,x,y,p\n1,2,3,1\n".encode("utf-16"), "not UTF-8"),
        pytest.param("t,x,y,p\n" + "1" * 400_000, "line 2: it is longer", id="endless line"),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, text))


def test_a_table_gives_names_line_numbers_and_text(tmp_path):
    table = Table(saved(tmp_path, "Run 1\nT ;X;Y;State\n\n0,5;1;2;Lost\n"))
    assert (table.names, list(table.rows())) == (["t", "x", "y", "state"], [(4, ["0,5", "1", "2", "Lost"])])
    assert table.number("0,5", 4) == 0.5


def test_line_numbers_hold_far_into_a_file(tmp_path):
    with pytest.raises(InputError, match="line 100002: 'x'"):
        read(saved(tmp_path, "t_us,x,y,p\n" + "1,2,3,1\n" * 100_000 + "1,x,3,1\n"))


@pytest.mark.parametrize("form", ["%d", "%.6f", "%.18e", "%g", "%r"])
def test_the_fast_path_reads_numbers_as_python_does(form):
    rng = np.random.default_rng(0)
    cells = [form % value for value in (rng.normal(size=3000) * 10.0 ** rng.integers(-6, 15, 3000)).tolist()]
    found = parse_plain_rows("\n".join(cells), ",", ".", 1)
    np.testing.assert_allclose(found[:, 0], list(map(float, cells)), rtol=4e-16)


@pytest.mark.parametrize("text", ["1,,2", "1 2,3", "1,2,3", "1,-", "1,2e", "1,2e999", "1.2.3,4", "1,2x", ",1,2"])
def test_the_fast_path_leaves_the_rest_alone(text):
    assert parse_plain_rows(text, ",", ".", 2) is None
