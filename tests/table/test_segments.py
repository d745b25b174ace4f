"""Tables as people bring them, and what is handed over."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, same_groups, three_groups
from sklearn.cluster import KMeans as TheirKMeans

from kentroid import KMeans, cluster_table, load, metrics

T, GROUP = three_groups(300), np.arange(300) % 3
LIKERT = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def said(result, text):
    return any(text in sentence for sentence in result.decisions)


@pytest.mark.parametrize(
    "values", [[0, 1], [1, 2], ["Yes", "No"], list("abcde"), ["low", "medium", "high"]]
)
def test_unrelated_categories_change_nothing(rng, values):
    result = cluster_table(T.assign(**{name: rng.choice(values, 300) for name in "wxyz"}))
    assert result.columns == ["spend", "visits"] and same_groups(result.labels, GROUP)
    assert said(result, "Left out 'w', 'x', 'y' and 'z'") and said(result, "unrelated")


def test_a_related_category_counts_and_places_a_row_with_a_gap():
    frame = T.assign(plan=np.array(["basic", "plus", "pro"])[GROUP])
    model = cluster_table(frame).model
    assert model.columns == ["spend", "visits", "plan"]
    assert_array_equal(model.predict(frame.assign(spend=np.nan)), model.predict(frame))


@pytest.mark.parametrize("words", [np.array(["No", "Yes"]), np.array([0, 1]), LIKERT])
def test_a_table_of_answers_alone(rng, words):
    leanings = rng.choice([0.05, 0.95], (3, 12))[GROUP]
    frame = pd.DataFrame(
        words[rng.binomial(len(words) - 1, leanings)], columns=list("abcdefghijkl")
    )
    result = cluster_table(frame)
    assert result.k == len(set(result.names)) == 3
    assert (pd.crosstab(result.labels, GROUP).max(axis=1) > 93).all()


@pytest.mark.parametrize(
    "order",
    [
        LIKERT.tolist(),
        ["Never", "Once a year", "Every three months", "Twice a week", "Daily"],
        ["<18", "18-24", "25-34", "65+"],
        ["1 - poor", "2 - fair", "3 - fine"],
        ["two", "four", "twelve"],
    ],
)
def test_ordered_words_keep_their_order(order):
    result = cluster_table(pd.DataFrame({"answer": order[::-1] * 5}), 2)
    assert said(result, " < ".join(order))
    assert (np.diff(result.prepared.X[: len(order), 0]) < 0).all()


def test_numbered_names_have_no_order():
    result = cluster_table(pd.DataFrame({"shop": ["Store 1", "Store 2", "Store 3"] * 5}), 3)
    assert result.prepared.X.shape == (15, 3)


@pytest.mark.parametrize(
    "names", [[f"Q{at}" for at in range(1, 26)], list(map(str, range(1990, 2015)))]
)
def test_a_series_is_no_embedding(rng, names):
    result = cluster_table(
        pd.DataFrame(GROUP[:, None] * 9 + rng.normal(size=(300, 25)), columns=names)
    )
    assert sorted(result.names) == ["high throughout", "low throughout", "near the average"]


@pytest.mark.parametrize("sentinel", [-999, -200, -1, 9999])
def test_sentinels_are_gaps_in_predict_too(tmp_path, sentinel):
    frame = T.assign(visits=T["visits"].mask(np.arange(300) % 10 == 0, sentinel))
    result = cluster_table(frame)
    assert same_groups(result.labels, GROUP) and said(
        result, f"Took {sentinel} for a missing value"
    )
    result.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").assign(frame).distances, result.distances)
    assert result.frame["visits"][0] == sentinel
    assert not said(cluster_table(frame, 3, keep_wild=True), "for a missing value")


def test_a_scale_about_zero_has_no_sentinel():
    assert not said(cluster_table(T.assign(mood=np.arange(300) % 5 - 1), 3), "missing value")


def test_named_spellings_of_missing(kentroid, tmp_path):
    visits = T["visits"].astype(object).mask(GROUP == 0, "Refused").mask(np.arange(300) == 1, 777)
    T.assign(visits=visits.mask(np.arange(300) % 6 == 3, 10.0)).to_csv(
        tmp_path / "in.csv", index=False
    )
    assert "column 'visits' has 'Refused' in rows 2, 8" in kentroid("fit", "in.csv")[2]
    printed = kentroid("fit", "in.csv", "--missing", "refused, 777", "--model", "m")[1]
    assert "Filled 51 missing cells" in printed
    assert "Filled 51 missing cells" in kentroid("predict", "m", "in.csv")[1]


def test_many_odd_cells_get_one_refusal():
    frame = T.astype(str)
    frame.loc[:20, "spend"], frame.loc[5, "visits"] = "see note", "70+9"
    with pytest.raises(ValueError, match=r"'spend' has 'see note' in rows 1.*'70\+9' in row 6"):
        cluster_table(frame)


def test_amounts_with_letters_and_postcodes():
    codes = [f"{10_000 + 37 * at}" if at % 10 else f"EC{at} 4AB" for at in range(30)]
    frame = pd.DataFrame({"value": ["€95.5M", "€565K", "€0"] * 10, "POSTALCODE": codes})
    result = cluster_table(frame, 3)
    assert sorted(result.centers) == [[0], [565_000], [95_500_000]]


def test_gaps_are_filled_by_regression(rng):
    x = rng.normal(size=2000)
    frame = pd.DataFrame(
        {"x": x, "y": 2 * x + rng.normal(size=2000) / 10, "z": rng.normal(size=2000)}
    )
    result = cluster_table(
        frame.assign(y=frame["y"].mask(np.arange(2000) % 4 == 0)), 2, scale="none"
    )
    assert np.abs(result.prepared.X[::4, 1] - 2 * x[::4]).mean() < 0.1


def test_near_copies_are_named(rng):
    copies = {
        name: T["spend"] * factor + rng.normal(size=300)
        for name, factor in [("net", 0.8), ("tax", 0.2)]
    }
    assert said(cluster_table(T.assign(**copies), 3), "'spend', 'net' and 'tax' are nearly one")


def test_importance_is_repeats():
    twice, repeated = (
        cluster_table(T, 2, importance="visits=2"),
        cluster_table(T.assign(b=T["visits"]), 2),
    )
    assert twice.inertia == pytest.approx(repeated.inertia)
    assert cluster_table(T, 2, importance={"visits": 0}).columns == ["spend"]
    with pytest.raises(ValueError, match="'visits' needs a number"):
        cluster_table(T, 2, importance="visits=-1")


@pytest.mark.parametrize(
    "spell", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%Y%m%d", None]
)
def test_a_named_date_counts_as_days(spell):
    days = pd.to_datetime(["2020-01-13", "2020-01-15", "2024-06-01", "2024-06-03"])
    frame = pd.DataFrame({"seen": days.strftime(spell) if spell else days})
    result = cluster_table(frame, 2, columns="seen")
    assert sorted(result.centers) == [["2020-01-14"], ["2024-06-02"]]
    assert sorted(result.names) == ["early seen", "late seen"]
    assert_array_equal(result.model.predict(frame), result.labels)


def test_a_date_that_reads_two_ways_is_refused():
    with pytest.raises(ValueError, match="day or the month first"):
        cluster_table(pd.DataFrame({"seen": ["01/02/2024", "03/04/2024"]}), 2, columns="seen")


def test_a_small_remote_group_merges_no_others(rng):
    X = rng.normal(size=(625, 2)) + np.repeat(
        [[0, 0], [8, 0], [0, 8], [900, 0]], [200, 200, 200, 25], 0
    )
    assert cluster_table(pd.DataFrame(X, columns=["a", "b"])).sizes.tolist() == [200, 200, 200, 25]


def test_segments_are_few_and_do_not_depend_on_the_seed(rng):
    frame = pd.DataFrame(rng.lognormal(size=(900, 2)) @ rng.random((2, 4)), columns=list("abcd"))
    one, other = (cluster_table(frame, seed=seed) for seed in (0, 1))
    assert one.k == other.k and 2 <= one.k <= 8 and one.sizes.min() >= 18


def test_stability_tells_groups_from_cuts(rng):
    X, cloud = blobs(3000, 4, 3, spread=20), rng.normal(size=(300, 8))
    assert_allclose(metrics.stability(KMeans(3, random_state=0).fit(X), X), 1)
    assert_allclose(metrics.stability(TheirKMeans(3, random_state=0).fit(X), X), 1)
    assert metrics.stability(KMeans(5, random_state=0).fit(cloud), cloud).mean() < 0.6


def test_what_is_handed_over(kentroid, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    frame = T.assign(
        churn=np.where((GROUP == 0) & (T["spend"] > 200), "Yes", "No"), margin=GROUP * 2.5
    )
    frame.assign(who=[f"client {at}" for at in range(300)]).to_csv(tmp_path / "in.csv", index=False)
    args = "fit", "in.csv", "--outcome", "churn,margin", "--label", "who", "--names", '=1+1,a "b",c'
    facts = json.loads(kentroid(*args, "-o", "out.xlsx", "--json")[1])
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["Rows", "Profile", "Decisions"]
    assert (book["Rows"].freeze_panes, book["Rows"].auto_filter.ref) == ("A2", "A1:I301")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    groups = pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl").groupby("cluster")
    profile = {title: cells for title, *cells in book["Profile"].values}
    assert profile["Group"] == [*groups["cluster_name"].first(), "All rows"]
    assert_allclose(profile["spend"], [*groups["spend"].mean(), T["spend"].mean()])
    churn = groups["churn"].agg(lambda own: (own == "Yes").mean())
    assert_allclose([profile["churn: Yes"][:3], facts["outcomes"]["churn"]], [churn, churn])
    assert_allclose(facts["outcomes"]["margin"], groups["margin"].mean())
    assert profile["Stability"][:3] == facts["stability"] == [1, 1, 1]

    kentroid(*args, "-o", "out.csv")
    assert set(pl.read_csv(tmp_path / "out.csv")["cluster_name"]) == {"'=1+1", 'a "b"', "c"}
    again = json.loads(kentroid("fit", "out.xlsx", "--ignore", "churn,margin", "--json")[1])
    assert again["columns"] == facts["columns"] == ["spend", "visits"]
    assert "there are 3 groups" in kentroid("fit", "in.csv", "--names", "a,b")[2]


@pytest.mark.parametrize("k", [3, 8, 30])
def test_the_terminals_tables_fit_100_columns(k):
    names = [f"a rather long name, as surveys have them {chr(65 + at) * 40}" for at in range(20)]
    shown = str(cluster_table(pd.DataFrame(blobs(300, 20, 30) * 1e9, columns=names), k))
    tables = [part for part in shown.split("\n\n") if "──" in part]
    assert (
        len(tables) == 2 and max(len(line) for each in tables for line in each.splitlines()) <= 100
    )


def test_drift():
    model = cluster_table(T).model
    assert "No drift" in str(model.assign(T))
    moved = model.assign(T[GROUP > 0])
    drift = moved.to_dict()["drift"]
    assert sorted(drift["shares"]["now"]) == [0, 0.5, 0.5]
    assert drift["columns"]["spend"]["now"] == pytest.approx(T["spend"][GROUP > 0].mean())
    assert "from 33% to 0%" in str(moved) and "'spend' from 499 to 650" in str(moved)


@pytest.mark.parametrize("share", [0.5, 0.8, 0.93])
def test_amounts_that_are_mostly_zero(rng, share):
    amounts = rng.lognormal(4, 1.2, (600, 4)).round(2) * (rng.random((600, 4)) > share)
    result = cluster_table(pd.DataFrame(amounts, columns=["toys", "food", "tv", "books"]))
    assert 2 <= result.k <= 16 and min(result.sizes) > 2


def test_categories_that_look_like_missing_values(tmp_path):
    plans, regions = np.array(["None", "Plus", "Pro"]), np.array(["NA", "EU", "APAC"])
    frame = T.assign(plan=plans[GROUP], region=regions[GROUP])
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[GROUP == 0].assign(spend=np.nan).to_csv(tmp_path / "new.csv", index=False)
    result = cluster_table(tmp_path / "all.csv")
    assert not said(result, "Filled")
    assigned = result.model.assign(tmp_path / "new.csv")
    assert (assigned.labels == result.labels[0]).all() and not said(assigned, "'plan'")


@pytest.mark.parametrize("tick", ["x", "Yes", "1"])
def test_a_box_that_is_ticked_or_left_empty(tmp_path, tick):
    T.assign(email=np.where(GROUP == 1, tick, "")).to_csv(tmp_path / "in.csv", index=False)
    result = cluster_table(tmp_path / "in.csv")
    assert sorted(center[2] for center in result.centers) == [0, 0, 1]


def test_two_sentinels_in_a_column_and_one_that_only_new_rows_have():
    frame = T.assign(spend=T.spend - T.spend.min(), visits=T.visits - T.visits.min())
    frame.loc[:5, "spend"], frame.loc[6:11, "spend"] = -999, -99
    result = cluster_table(frame)
    assert result.k == 3 and said(result, "Took -99 ") and said(result, "Took -999 ")
    new = frame[20:]
    expected = result.model.predict(new.assign(visits=np.nan))
    assert_array_equal(result.model.predict(new.assign(visits=-999)), expected)


def test_no_opinion_leaves_a_scale_in_order(rng):
    answers = np.where(rng.random(300) < 0.08, "Don't know", LIKERT[GROUP * 2])
    assert said(cluster_table(T.assign(mood=answers)), "Strongly disagree < ")
