"""What `kentroid places` does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid._utils.parameters import require_integer
from kentroid.table.prepare import roles
from kentroid.table.prepare.columns import Names, named_columns
from kentroid.table.prepare.coordinates import named_coordinates, require_on_earth
from kentroid.table.prepare.recoding import without_values
from kentroid.table.read import Reading, read_table
from kentroid.table.table import Column, Table

from .cover import MAX_EXACT, fewest_stops
from .stops import SPHERE, gaps_of_remote, k_stops, settle

MAX_PLACES = 500_000  # far above any trip, or any city's list of addresses


@dataclass(frozen=True)
class Group:
    name: str  # of its stop
    size: int
    stop: list[float]
    radius_km: float
    walks: list[tuple[str, float]]  # to each member, the stop first


@dataclass(frozen=True)
class Trip:
    table: Table
    naming: Column | None
    degrees: np.ndarray  # by row, with NaN for a missing coordinate
    labels: np.ndarray  # -1 for such a row, and under -k for a remote one
    stops: np.ndarray  # by group, the largest first
    walks: np.ndarray  # km to the stop
    gaps: np.ndarray  # km to the rest, for a remote place; otherwise 0
    headline: str
    decisions: list[str]

    @cached_property
    def names(self) -> dict[int, str]:
        return self.table.row_names(np.arange(len(self.table)), self.naming)

    @cached_property
    def groups(self) -> list[Group]:
        is_stop = np.isin(np.arange(len(self.labels)), self.stops)
        order = np.lexsort([~is_stop, self.walks, self.labels])
        parts = np.split(order, np.searchsorted(self.labels[order], range(len(self.stops))))[1:]
        return [
            Group(
                self.names[own[0]],
                len(own),
                self.degrees[own[0]].tolist(),
                float(self.walks[own[-1]]),
                [(self.names[row], float(self.walks[row])) for row in own.tolist()],
            )
            for own in parts
        ]

    def remote(self) -> list[str]:
        fates = "needs its own stop", "is in no group"
        return [
            f"{wording.quoted(self.names[row])} lies far from all others, {self.gaps[row]:,.0f} km "
            f"from the nearest, so it {fates[int(self.labels[row] < 0)]}. "
            f"Check its coordinates in row {self.table.rows[row]}."
            for row in np.flatnonzero(self.gaps)[:20].tolist()
        ]

    def to_dict(self) -> dict[str, Any]:
        groups = [
            {"size": each.size, "stop": each.stop, "radius_km": each.radius_km, "name": each.name}
            | {"members": [name for name, _ in each.walks]}
            for each in self.groups
        ]
        remote = [
            {
                "name": self.names[row],
                "row": int(self.table.rows[row]),
                "distance_km": self.gaps[row],
            }
            for row in np.flatnonzero(self.gaps).tolist()
        ]
        facts = {"k": len(groups), "rows": len(self.table), "groups": groups, "remote": remote}
        return facts | {"unassigned": int((self.labels < 0).sum()), "decisions": self.decisions}


def plan_trip(
    source: Any,
    k: int | None = None,
    radius: float | None = None,
    *,
    columns: Names = None,
    label: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> Trip:
    """Into `k` groups, or into as few as leave every place within `radius` km of its stop."""
    if k is not None and radius is not None:
        raise ValueError("Give -k or --radius, not both.")
    if k is not None:
        require_integer("-k", k, 1)
    radius = 1 if radius is None else radius
    if not 0 < radius < np.inf:
        raise ValueError(f"--radius must be above 0 km, not {radius:g}.")
    options = Reading(**reading)
    table = without_values(read_table(source, options), options.missing_numbers)
    if len(table) > MAX_PLACES:
        raise ValueError(f"There are {len(table):,} places, and the limit is {MAX_PLACES:,}.")
    pair = _coordinates(table, columns)
    degrees, listed = require_on_earth(table, pair), wording.names(each.name for each in pair)
    decisions = [*table.decisions, f"Took {listed} as latitude and longitude (--columns)."]
    is_known = ~np.isnan(degrees).any(axis=1)
    if not is_known.any():
        raise ValueError(f"No row has both coordinates, in {listed}.")
    if not is_known.all():
        lost = wording.row_numbers(table.rows[~is_known])
        decisions.append(f"Left {lost} unassigned, for lack of coordinates.")
    gaps = np.zeros(len(table))
    gaps[is_known] = SPHERE.show_distances(gaps_of_remote(SPHERE.embed(degrees[is_known])))

    rows = np.flatnonzero(
        is_known & ((gaps == 0) | (k is None or k > (is_known & (gaps == 0)).sum()))
    )
    points, reach = SPHERE.embed(degrees[rows]), np.inf
    if k is None:
        reach, distinct = (
            SPHERE.embed_distance(radius),
            np.unique(points, axis=0, return_index=True)[1],
        )
        found, is_proven = fewest_stops(points[distinct], reach)
        stops, how = (
            distinct[found],
            "No plan has fewer stops." if is_proven else "A plan with fewer stops may exist.",
        )
        headline = f"Every place is within {radius:g} km of its stop. {how}"
        method = (
            "exactly"
            if is_proven
            else f"greedily, where over {MAX_EXACT} are linked or no proof came"
        )
        decisions.append(f"Covered the places within {radius:g} km, {method} (--radius, -k).")
    elif k > len(rows):
        raise ValueError(f"-k is {k}, but there are only {wording.count(len(rows), 'place')}.")
    else:
        stops, headline = k_stops(degrees[rows], k, seed), ""
        decisions.append(
            f"Made {wording.count(k, 'group')} from seed {seed} (-k, --radius, --seed)."
        )
    stops, nearest = settle(points, stops, reach)
    order = np.argsort(-np.bincount(nearest, minlength=len(stops)), kind="stable")
    labels, walks = np.full(len(table), -1), np.full(len(table), np.nan)
    labels[rows] = np.argsort(order)[nearest]
    walks[rows] = SPHERE.show_distances(np.linalg.norm(points - points[stops[nearest]], axis=1))
    headline = headline or f"The longest walk is {np.nanmax(walks):.2f} km."
    if label is None:
        found_roles = roles.find_roles(table, roles.Survey.of(table))
        naming = roles.naming_column(table, found_roles, least_share=0.5)
    else:
        naming = table.column(label, "--label")
    return Trip(
        table, naming, degrees, labels, rows[stops[order]], walks, gaps, headline, decisions
    )


def _coordinates(table: Table, names: Names) -> list[Column]:
    pair = named_columns(table, names, "--columns") or named_coordinates(table.columns)
    if pair is None and table.source.header is None:
        pair = [each for each in table.columns if each.slot is not None]
    if pair is None or len(pair) != 2:
        listed = wording.names((each.name for each in table.columns), 20)
        raise ValueError(
            "Places need two columns, latitude and longitude in decimal degrees, such as 48.8584 "
            "and 2.2945. Name them so, or give --columns LAT,LON. Addresses must be geocoded "
            f"first, which kentroid does not do. The columns are {listed}."
        )
    return pair
