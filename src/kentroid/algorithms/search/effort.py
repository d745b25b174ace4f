"""How much each effort may do. All of it is counted, never timed, so results repeat."""

from dataclasses import dataclass, replace

_FULL_MAX_ITER = 100  # scikit-learn's lowest default, which gets the whole search


@dataclass(frozen=True)
class Effort:
    seen: int | None  # rows that the search may read, for each centre; None for all
    trials: int | None  # of k-means++ for each centre; None for its usual number
    cells: int  # cells that stand for the rows, for each centre
    cell_rounds: int  # Lloyd iterations that shape those cells
    swaps: float  # patience and budget of single swaps, against the balanced effort's
    sample: int  # rows that breathing works on, for each centre
    breaths: int  # up to k = 32, and down to a quarter of it for more centres
    gpu_breaths: int  # on all rows, where a GPU fits many centres
    listings: int  # of each row's nearest centres, for single-row moves
    sweeps: int  # of single-row moves over the rows
    least_gain: float  # that an iteration over all rows must bring
    slow_after: int  # such iterations, from which on it breathes on all rows too
    stops_when_settled: bool  # whether clusters that lie well apart end the search
    restarts: int  # for a user's distances; also bounds trimmed rounds and sparse starts
    converges: bool  # whether Lloyd's algorithm then runs until `tol` is met

    def patience(self, k: int) -> int:
        """How many swaps in a row may fail. Few centres have few ways to be arranged."""
        return int(self.swaps * min(k**4 / 16 + k, 80 * k)) + 2

    def within(self, max_iter: int) -> "Effort":
        """Someone who allows few iterations wants a quick answer."""
        share = min(max_iter / _FULL_MAX_ITER, 1)
        return replace(
            self,
            swaps=self.swaps * share,
            breaths=int(self.breaths * share),
            gpu_breaths=round(self.gpu_breaths * share),
            sweeps=int(self.sweeps * share),
        )


EFFORTS = {
    "fast": Effort(
        seen=300, trials=1, cells=6, cell_rounds=1, swaps=0.05, sample=300, breaths=0,
        gpu_breaths=0, listings=1, sweeps=10, least_gain=1e-2, slow_after=0,
        stops_when_settled=False, restarts=1, converges=False,
    ),
    "balanced": Effort(
        seen=None, trials=None, cells=24, cell_rounds=2, swaps=1, sample=400, breaths=12,
        gpu_breaths=6, listings=2, sweeps=15, least_gain=1e-4, slow_after=15,
        stops_when_settled=True, restarts=3, converges=True,
    ),
    "thorough": Effort(
        seen=None, trials=None, cells=64, cell_rounds=4, swaps=30, sample=2000, breaths=48,
        gpu_breaths=12, listings=6, sweeps=56, least_gain=1e-5, slow_after=3,
        stops_when_settled=False, restarts=12, converges=True,
    ),
}  # fmt: skip
