import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import haversine_distances

from kentroid.places import cover
from kentroid.places.trip import plan_trip

BARCELONA = Path(__file__).parents[2] / "examples" / "barcelona.csv"


def km(degrees):
    return haversine_distances(np.radians(degrees)) * 6371.0088


@given(st.integers(0, 10**6), st.sampled_from([0, 70]), st.sampled_from([2, 180]))
def test_no_plan_has_fewer_stops(seed, latitude, longitude):
    degrees = np.random.default_rng(seed).integers(-9, 9, (11, 2)) / 500 + [latitude, longitude]
    degrees[:, 1] -= 360 * (degrees[:, 1] > 180)
    trip, gaps = plan_trip(degrees), km(degrees)
    assert_allclose(trip.walks, gaps[:, trip.stops].min(axis=1), atol=1e-6)
    assert_allclose(trip.walks, gaps[np.arange(11), trip.stops[trip.labels]], atol=1e-6)
    assert trip.walks.max() <= 1
    fewer = combinations(range(11), len(trip.stops) - 1)
    assert not any((gaps[:, list(stops)] <= 1).any(axis=1).all() for stops in fewer)


def test_greedy_stays_within_reach(monkeypatch):
    exact = plan_trip(BARCELONA)
    monkeypatch.setattr(cover, "MAX_EXACT", 0)
    greedy = plan_trip(BARCELONA)
    assert len(exact.stops) <= len(greedy.stops) and greedy.walks.max() <= 1
    assert "may exist" in greedy.headline and "No plan has fewer" in exact.headline


def test_a_remote_place_distorts_nothing():
    frame = pd.read_csv(BARCELONA)
    near = plan_trip(frame, 5)
    frame.loc[70], frame.loc[71] = ("Madrid", 40.42, -3.7), ("Nowhere", None, None)
    trip = plan_trip(frame, 5)
    assert trip.labels.tolist() == [*near.labels, -1, -1]
    assert "'Madrid' lies far from all others, 5" in trip.remote()[0]
    assert len(plan_trip(frame[:71]).stops) == len(plan_trip(frame[:70]).stops) + 1


def test_the_command(kentroid, browser, tmp_path):
    outputs = "-o", "t.geojson", "--report", "t.html", "--plot", "t.png"
    facts = json.loads(kentroid("places", BARCELONA, "-k", 6, "--json", *outputs)[1])
    places = pd.read_csv(BARCELONA)[["latitude", "longitude"]].to_numpy().tolist()
    assert (facts["k"], facts["rows"], sum(each["size"] for each in facts["groups"])) == (6, 70, 70)
    assert all(each["stop"] in places for each in facts["groups"])
    features = json.loads((tmp_path / "t.geojson").read_text(encoding="utf-8"))["features"]
    assert [each["geometry"]["coordinates"][::-1] for each in features] == places
    assert sum(each["properties"]["stop"] for each in features) == 6
    script = "return [document.querySelectorAll('.card').length, document.body.scrollWidth];"
    assert browser(tmp_path / "t.html", script) == [6, 360]


def test_text_and_csv(kentroid, tmp_path):
    (tmp_path / "in.csv").write_text("Sight;LNG;Lat\nA;2,17;41,39\nB;2,171;41,39\nC;2,172;41,39\n")
    assert "3 places, 1 stop." in kentroid("places", "in.csv", "-o", "out.csv")[1]
    assert (tmp_path / "out.csv").read_text().splitlines()[2] == "B;2,171;41,39;0;0,0;false;true"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"name": ["a"], "address": ["1 Main St"]}, {}, "latitude and longitude.*geocoded"),
        ({"lat": [106.8], "lon": [-6.2]}, {}, "Row 1, column 'lat': 106.8 is no latitude"),
        ({"lat": ["6.2° S"], "lon": [106.8]}, {}, "south and west with a minus"),
        ({"lat": ["6°12'S"], "lon": [106.8]}, {}, "is not a finite number"),
        ({"lat": [1, 1], "lon": [2, 2]}, {"k": 2}, "only 1 different"),
        ({"lat": [1], "lon": [2]}, {"k": 1, "radius": 1}, "not both"),
        ({"lat": [1], "lon": [2]}, {"radius": 0}, "above 0"),
    ],
)
def test_messages(rows, options, message):
    with pytest.raises(ValueError, match=message):
        plan_trip(pd.DataFrame(rows), **options)
