"""Every figure about a group can be reproduced from the output file."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import three_groups

from kentroid import cluster_table, load
from kentroid._utils import wording
from kentroid.table.read import text


@pytest.mark.parametrize(
    "flags", ["", "--metric cosine", "--trim 0.05", "--variant minibatch", "--memory 200kB"]
)
def test_means_medians_and_shares(kentroid, tmp_path, monkeypatch, flags):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 20_000)
    rng, frame = np.random.default_rng(0), three_groups(9000)
    frame = frame.assign(
        sales=rng.lognormal(5, 1.4, 9000).round(), tier=rng.choice(["a", "b"], 9000)
    )
    frame.loc[::7, "sales"], frame.loc[5, "visits"] = np.nan, 90_000
    frame.to_csv(tmp_path / "in.csv", index=False)
    outputs = "-o out.csv --report r.html --model m --json"
    facts = json.loads(kentroid("fit", "in.csv", "-k", 3, *f"{outputs} {flags}".split())[1])
    groups = pd.read_csv(tmp_path / "out.csv").query("cluster >= 0").groupby("cluster")
    means, medians = groups[facts["columns"]].mean(), groups[facts["columns"]].median()
    assert_allclose(facts["centers"], means, rtol=1e-12)
    assert_allclose(load(tmp_path / "m").cluster_centers_, means, rtol=1e-12)
    cards = (tmp_path / "r.html").read_text(encoding="utf-8").split('class="card"')[1:]
    printed = kentroid("fit", "in.csv", "-k", 3, *flags.split())[1]
    for label, card in enumerate(cards):
        shown = re.findall(r"[\d.,]+", re.sub("<.*?>", " ", re.search(">sales<.*", card)[0]))
        expected = means["sales"][label], medians["sales"][label], frame["sales"].mean()
        assert_allclose([float(each) for each in shown], expected, rtol=6e-3)
        assert re.search("(?m)^sales (.*)", printed)[1].split()[label] == shown[0]
        assert f"({(groups.get_group(label)['tier'] == 'a').mean():.0%};" in card


def test_names_under_cosine_come_from_the_rows():
    noise = np.random.default_rng(0).normal(size=(80, 2))
    frame = pd.DataFrame(
        np.repeat([[900, 100], [100, 900]], [50, 30], axis=0) + noise, columns=["tea", "wine"]
    )
    result = cluster_table(frame, 2, metric="cosine")
    assert [set(name.split(", ")) for name in result.names] == [
        {"high tea", "low wine"},
        {"low tea", "high wine"},
    ]


def test_means_across_the_date_line():
    frame = pd.DataFrame({"lat": [0, 2, 1, 50, 51], "lon": [179, -179, 178, 8, 9]})
    assert_allclose(
        cluster_table(frame, 2, metric="haversine").centers, [[1, 538 / 3], [50.5, 8.5]]
    )


def test_predict_prints_the_means_of_its_own_rows():
    model, new = cluster_table(three_groups(), 3).model, three_groups(9) + 5
    found = model.assign(new)
    means = new.groupby(found.labels).mean()
    assert_allclose(found.to_dict()["means"], means)
    assert all(wording.number(each) in str(found) for each in means["spend"])
