import math
import re
from pathlib import Path

import pytest
import yaml

from sftrack_ros.core.settings import SETTINGS, check_setting
from sftrack_ros.errors import InputError

ROOT = Path(__file__).parents[2]


def test_the_shipped_file_holds_the_defaults():
    shipped = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**"]["ros__parameters"]
    assert repr(shipped) == repr({name: setting.default for name, setting in SETTINGS.items()})


def test_the_reference_lists_every_parameter_as_declared():
    section = (ROOT / "docs/node.md").read_text().partition("## Parameters")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| `(.*?)` \| (.*?) \| (yes|no) \| (.*) \|$", section, re.MULTILINE)
    assert [(name, yaml.safe_load(default), *rest) for name, default, *rest in rows] == [
        (name, each.default, each.allowed, "yes" if each.live else "no", each.description)
        for name, each in SETTINGS.items()
    ]


@pytest.mark.parametrize(
    ("name", "given", "used"),
    [
        ("initial_box", [1, 2, 3, 4], (1.0, 2.0, 3.0, 4.0)),
        ("initial_box", [0, 0, 0, 0], None),
        ("initial_box", [], None),
        ("stale_after", 1, 1.0),
        ("event_type", "dvs_msgs/EventArray", "dvs_msgs/msg/EventArray"),
    ],
)
def test_values_are_taken_as_people_write_them(name, given, used):
    assert check_setting(name, given) == used


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mode", "quick"),
        ("stale_after", math.nan),
        ("stale_after", True),
        ("queue_depth", 0),
        ("auto_select", "yes"),
        ("initial_box", ""),
        ("initial_box", "1234"),
        ("initial_box", [1, 2, 0, 4]),
        ("initial_box", [1, 2, math.inf, 4]),
        ("initial_box", [-9, 2, 3, 4]),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        check_setting(name, value)
