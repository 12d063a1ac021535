import json
from itertools import combinations

import numpy as np
import pytest

from clustering.errors import ClusteringError
from clustering.reports import text
from clustering.reports.column_charts import column_chart
from clustering.reports.comparison_charts import cluster_metric_chart
from clustering.reports.figures import FIGURES, figure
from clustering.reports.flow_chart import GAPS, flow_chart, ks_around
from clustering.reports.palette import CLUSTER_COLORS
from clustering.reports.scene import make_scene
from clustering.reports.solution_charts import contrast_chart, heat_map_chart, map_chart
from tests.analysis.helpers import labels_of
from tests.reports.samples import MARKUP, customers

# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISION = {
    "usual": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen_as_lab(color, vision):
    rgb = np.array(list(bytes.fromhex(color[1:]))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(RGB_TO_XYZ @ (vision @ linear).clip(0, 1) / RGB_TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_cluster_colours_stay_apart_for_colour_blind_readers(vision):
    seen = [seen_as_lab(color, VISION[vision]) for color in CLUSTER_COLORS]
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 15


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_passes_plotlys_validation_with_the_users_markup_escaped(result, name):
    drawn = figure(result, name, names={(3, 1): "<u>mine</u>"}, column=MARKUP)
    assert drawn.data
    assert "<u>" not in str(drawn.to_dict())
    assert "<b>x" not in str(drawn.to_dict())


@pytest.mark.parametrize(
    ("asked", "message"), [({"name": "pie"}, "Choose from"), ({"name": "mean", "column": "z"}, "“z”")]
)
def test_an_unknown_figure_or_column_is_named(result, asked, message):
    with pytest.raises(ClusteringError, match=message):
        figure(result, **asked)


def test_a_chart_cannot_end_its_script_element_or_be_sent_to_the_cloud(result):
    source = heat_map_chart(make_scene(result, 3)).json
    assert "<" not in source
    assert json.loads(source)["config"]["showSendToCloud"] is False


def test_the_profile_plot_shows_the_members_mean_and_range(result):
    scene = make_scene(result, 3)
    balance = customers()["balance"]
    parts = [*(balance[labels_of(result, 3) == label] for label in range(3)), balance]
    extent, _, dots = column_chart(scene, next(one for one in scene.columns if one.name == "balance")).traces
    assert dots["x"] == pytest.approx([part.mean() for part in parts])
    assert extent["base"] == pytest.approx([part.min() for part in parts])
    assert np.add(extent["base"], extent["x"]) == pytest.approx([part.max() for part in parts])


def test_the_size_heat_map_is_cluster_by_k(result):
    (trace,) = cluster_metric_chart(result, "size", 3).traces
    for column, k in enumerate(result.ks):
        sizes = np.bincount(labels_of(result, k) + 1)[1:].tolist()
        assert [row[column] for row in trace["z"]] == sizes + [None] * (4 - k)


def test_the_contrast_leads_with_what_sets_this_cluster_apart(result):
    scene = make_scene(result, 3)
    chart = contrast_chart(scene.showing(scene.table.slice(2, 1)))
    assert chart.layout["yaxis"]["ticktext"][0].startswith("<b>balance")
    balance = customers()["balance"]
    effect = (balance[labels_of(result, 3) == 2].mean() - balance.mean()) / balance.std()
    assert chart.traces[0]["x"][0] == pytest.approx(effect, rel=0.01)


def test_map_points_name_their_own_id_row_and_cluster(result):
    labels = labels_of(result, 3)
    *points, _ = map_chart(make_scene(result, 3)).traces
    hovers = {hover for trace in points for hover in trace["hovertext"]}
    assert hovers == {f"{at:03} · Cluster {label + 1}, row {at + 1}" for at, label in enumerate(labels) if label >= 0}


def test_flow_bands_carry_all_rows_from_bar_to_bar(result):
    chart = flow_chart(result, [2, 3], None)
    outlines = np.concatenate(
        [np.array(trace["y"], float).reshape(-1, 27) for trace in chart.traces if "fill" in trace]
    )
    *_, right_bars = chart.traces
    assert (outlines[:, 25] - outlines[:, 0]).sum() == pytest.approx(1 - GAPS, abs=1e-3)
    assert sorted(outlines[:, 12]) == pytest.approx(sorted(right_bars["base"]), abs=1e-3)


def test_the_flow_diagram_follows_the_selected_k():
    assert ks_around(range(2, 26), 2) == list(range(2, 10))
    assert ks_around(range(2, 26), 25) == list(range(18, 26))
    assert ks_around([5, 10, 3000], 10) == [5, 10]


@pytest.mark.parametrize(
    ("value", "spelled"),
    [
        (1.7e9 + 10, "1,700,000,010"),
        (1977.2, "1977"),
        (0.466667, "0.4667"),
        (-20.0, "-20"),
        (9.27729e13, "9.277e+13"),
        (float("nan"), "–"),
    ],
)
def test_numbers_are_spelled_for_reading(value, spelled):
    assert text.number(value) == spelled


def test_a_share_looks_like_none_or_all_only_if_it_is():
    assert [text.share(value) for value in (0, 6e-6, 0.25, 0.99999, 1)] == ["0%", "0.0006%", "25%", ">99.9%", "100%"]
