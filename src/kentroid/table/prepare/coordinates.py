"""Which columns hold latitude and longitude."""

import numpy as np

from kentroid._utils import wording
from kentroid.table.table import Column, Table

_LATITUDE = {"lat", "latitude", "latitud", "breite", "breitengrad", "широта", "纬度", "緯度"}
_LONGITUDE = {"lon", "lng", "long", "longitude", "longitud", "länge", "längengrad", "долгота"}
_LONGITUDE |= {"经度", "経度", "經度"}


def named_coordinates(columns: list[Column]) -> list[Column] | None:
    """Latitude, then longitude, where one column is named as each."""
    found = [
        [each for each in columns if words & set(wording.words(each.name))]
        for words in (_LATITUDE, _LONGITUDE)
    ]
    if not all(found):
        return None
    found = [[each for each in own if each.slot is not None] or own for own in found]
    if any(len(own) > 1 for own in found):
        listed = wording.names(each.name for own in found for each in own)
        raise ValueError(f"Several columns hold coordinates: {listed}. Choose two with --columns.")
    return [own[0] for own in found]


def require_on_earth(table: Table, columns: list[Column]) -> np.ndarray:
    """Their values, with NaN for a missing one."""
    for column in columns:
        if {"s", "w"} & set(column.unit):
            raise ValueError(
                f"Column {wording.quoted(column.name)}: write south and west with a minus."
            )
    degrees = np.column_stack([table.require_numbers(column) for column in columns])
    for row, at in np.argwhere((degrees < [-90, -180]) | (degrees > [90, 360]))[:1]:
        raise ValueError(
            f"Row {table.rows[row]}, column {wording.quoted(columns[at].name)}: "
            f"{degrees[row, at]:g} is no {('latitude', 'longitude')[at]} in degrees. "
            "Latitude runs from -90 to 90. If the columns are swapped, give --columns LAT,LON."
        )
    return degrees
