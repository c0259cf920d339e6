import sys
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest

from keras_pointgraph import InputError, viz
from keras_pointgraph.geometry import generated

pytest.importorskip("plotly")
POINTS = np.random.default_rng(0).random((20_000, 3)) * [4, 2, 1]


def test_thinning_fills_the_budget_and_keeps_rare_classes():
    points, labels = POINTS.copy(), np.zeros(len(POINTS), int)
    points[10_000:], labels[:3] = np.nan, 1
    assert [len(trace.x) for trace in viz.interactive(points, labels, max_points=200).data] == [197, 3]
    assert [len(trace.x) for trace in viz.interactive(points, max_points=1).data] == [1]


def test_the_view_is_upright_and_to_scale_with_each_points_confidence():
    figure = viz.interactive(POINTS + 4e6, confidence=POINTS[:, 1] / 2, up="y", max_points=500)
    scene, trace = figure.layout.scene, figure.data[0]
    scales = [np.ptp(scene[f"{axis}axis"].range) / scene.aspectratio[axis] for axis in "xyz"]
    np.testing.assert_allclose(scales, scales[0])
    assert np.ptp(trace.z - 2 * trace.customdata) < 1e-5


def test_a_room_opens_with_its_ceiling_hidden():
    figure = viz.interactive(generated.room(3000), class_names=generated.ROOM_CLASSES)
    assert [trace.name for trace in figure.data if trace.visible == "legendonly"] == ["ceiling"]


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    name = "</script></title><img src=x> $5 to $6 %{x} &amp;"
    figure = viz.interactive(POINTS[:2], [0, -1], [name], title=name, path=tmp_path / "view.html")
    assert [unescape(trace.name) for trace in figure.data] == [name, "unlabelled"]
    assert not set("<>$%") & set(figure.data[0].name + figure.layout.title.text)

    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := (tmp_path / "view.html").read_text(encoding="utf-8"))
    assert "script" in dict(tags) and len(page) > 1e6  # plotly.js is inside
    assert [found[key] for _, found in tags for key in ("src", "href") if key in found] == ["data:,"]


def test_without_plotly_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
    with pytest.raises(InputError, match=r"\[view\]"):
        viz.interactive(POINTS)
