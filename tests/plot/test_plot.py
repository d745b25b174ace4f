import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from oracle import blobs
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from kentroid import BisectingKMeans, KMeans, choose_k, plot
from kentroid.plot import maps, style
from kentroid.plot.output import inline_svg

X = blobs(300, 5, 4)


@pytest.fixture
def ax():
    yield pyplot.figure().add_subplot()
    pyplot.close("all")


def test_groups_are_projected_on_principal_components(ax):
    model, pca = KMeans(4, random_state=0).fit(X), PCA(2).fit(X)
    assert plot.groups(X, model, ax=ax) is ax
    assert ax.get_xlabel() == f"Principal component 1 ({pca.explained_variance_ratio_[0]:.0%})"
    assert [len(line.get_xdata()) for line in ax.lines] == model.cluster_sizes_.tolist()
    stars = ax.collections[-1].get_offsets()
    assert_allclose(abs(stars), abs(pca.transform(model.cluster_centers_)), atol=1e-6)


def test_a_sample_keeps_every_group(ax):
    labels = np.zeros(200_000, int)
    labels[[5, 77_777]] = 1, 2
    plot.groups(blobs(200_000, 1, 1), labels, ax=ax)
    assert [len(line.get_xdata()) for line in ax.lines] == [pytest.approx(3000, abs=2), 1, 1]


def test_fifty_groups_look_different():
    assert len({(style.color(label), style.marker(label)) for label in range(56)}) == 56


def test_the_pick_is_marked(ax):
    found = choose_k(X, random_state=0)
    assert plot.choice(found, "bic", ax=ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), found.scores["bic"])
    assert ax.get_legend().get_texts()[-1].get_text() == f"pick: k = {found.k}"


def test_silhouettes_show_their_mean(ax):
    labels = KMeans(3, random_state=0).fit_predict(X)
    assert plot.silhouettes(X, labels, ax=ax) is ax
    assert ax.lines[0].get_xdata()[0] == pytest.approx(silhouette_score(X, labels))


def test_profiles_are_standard_scores(ax):
    frame, labels = pd.DataFrame(X, columns=list("abcde")), np.arange(300) % 3
    assert plot.profiles(frame, labels, ax=ax) is ax
    expected = ((frame - frame.mean()) / frame.std(ddof=0)).groupby(labels).mean().T
    assert_allclose(ax.collections[0].get_array(), expected)
    assert [each.get_text() for each in ax.get_yticklabels()] == list("abcde")


def test_the_tree_has_every_split(ax):
    assert plot.tree(BisectingKMeans(6, random_state=0).fit(X), ax=ax) is ax
    assert len(ax.collections[0].get_segments()) == 5
    with pytest.raises(ValueError, match="Only a fitted BisectingKMeans"):
        plot.tree(KMeans(2).fit(X))


def test_maps_are_to_scale_across_the_date_line():
    places = np.array([[60, 179.9], [60, -179.9], [60.1, 180], [59.9, 180]])
    km = maps.in_km(places, places)
    assert_allclose([km[1] - km[0], km[2] - km[3]], [[11.12, 0], [0, 22.24]], atol=0.01)


def test_users_text_stays_text():
    frame = pd.DataFrame(X[:, :2], columns=["$a_{ and $<b>", "国家\0 1.23456"])
    svg = inline_svg(lambda ax: plot.groups(frame, np.zeros(300, int), names=["$\\x$"], ax=ax))
    assert "$a_{ and $&lt;b&gt;" in svg and "国家  1.23456" in svg and "$\\x$" in svg


@pytest.mark.parametrize(
    ("suffix", "mark"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_the_commands_write_pictures(kentroid, tmp_path, suffix, mark):
    np.save("in.npy", X)
    command = "choose-k" if suffix == "svg" else "fit"
    assert kentroid(command, "in.npy", "--plot", f"p.{suffix}")[0] == 0
    assert (tmp_path / f"p.{suffix}").read_bytes().startswith(mark)
