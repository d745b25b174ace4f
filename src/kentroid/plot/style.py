"""What all pictures share: colours, markers, and users' text as plain text."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
lazy from matplotlib import pyplot

from kentroid._utils.wording import short
from kentroid.core.sampling import scattered_positions

# Okabe and Ito's colours, with two of Tol's for their yellow and black. Eight colours and seven
# markers pair up in 56 ways.
COLORS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933"
MARKERS = "os^DvPX"
INK, FAINT, NEUTRAL = "#1f2933", "#d5dae0", "#7b8794"
SIZE = 10  # of text, in points

_WIDER_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans", "Malgun Gothic", "WenQuanYi Zen Hei", "Arial Unicode MS", "Nirmala UI",
    "Noto Sans Devanagari", "Noto Sans Thai",
)  # fmt: skip
_LEGEND_GROUPS = 12  # a longer legend would crowd out the picture


def color(label: int) -> str:
    return NEUTRAL if label < 0 else COLORS[label % len(COLORS)]


def marker(label: int) -> str:
    return "." if label < 0 else MARKERS[label % len(MARKERS)]


@cache
def _families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed)]


def plain(size: float = SIZE, ink: str = INK) -> dict[str, Any]:
    """For any text: a $ starts no formula, and other scripts find a font."""
    return {"parse_math": False, "usetex": False, "family": _families(), "size": size, "color": ink}


def prepare(ax: Axes | None, x: str = "", y: str = "") -> Axes:
    if ax is None:
        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(NEUTRAL)
    ax.tick_params(color=NEUTRAL, labelcolor=INK, labelsize=SIZE - 1)
    ax.set_xlabel(short(x, 60), **plain())
    ax.set_ylabel(short(y, 48), **plain())
    return ax


def note(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="right", **plain(SIZE - 2, NEUTRAL))


def legend(owner: Axes | Figure, names: list[str]) -> None:
    """Beside the picture. With more groups, their numbers in the picture must do."""
    if len(names) > _LEGEND_GROUPS:
        return
    keys = [Line2D([], [], color=color(at), marker=marker(at), ls="") for at in range(len(names))]
    labels = [f"{at}  {short(name, 48)}" for at, name in enumerate(names)]
    if isinstance(owner, Figure):
        box = owner.legend(keys, labels, loc="outside upper center", ncols=3, frameon=False)
    else:
        box = owner.legend(keys, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in box.get_texts():
        text.set(**plain(SIZE - 1))


def sample_by_group(labels: np.ndarray, size: int) -> np.ndarray:
    """About `size` positions, among them some of every group, however small."""
    chosen = scattered_positions(len(labels), size)
    k = labels.max() + 2
    least = max(min(10, size // k), 1)
    is_rare = np.bincount(labels[chosen] + 1, minlength=k) < least
    rare = np.flatnonzero(is_rare[labels + 1])
    rare = rare[np.argsort(labels[rare], kind="stable")]
    ranks = np.arange(len(rare)) - np.searchsorted(labels[rare], labels[rare])
    return np.union1d(chosen, rare[ranks < least])


def as_labels(labels: Any, n_rows: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (n_rows,) or labels.dtype.kind not in "iu" or labels.min() < -1:
        raise ValueError(f"labels must be {n_rows} integers from -1 up, one for each row.")
    return labels.astype(np.intp, copy=False)
