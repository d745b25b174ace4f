"""What a user has asked of the fit of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kentroid._utils.files import PathLike
from kentroid._utils.parameters import (
    as_bytes,
    as_device,
    as_generator,
    as_size,
    require_choice,
    require_integer,
)
from kentroid._utils.types import InitName, MetricName, VariantName, names_in
from kentroid.algorithms.init import STARTS
from kentroid.backends.validation import require_gpu_extra
from kentroid.core.distances import METRICS
from kentroid.fitting.settings import Settings
from kentroid.selection.choose import require_range_and_method


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """These are the flags of `kentroid fit`."""

    k: int | None
    metric: MetricName
    variant: str
    init: InitName | None
    effort: str
    trim: float
    balance: float
    min_size: Any
    max_size: Any
    k_max: int | None
    k_method: str
    seed: int
    device: Any
    memory: Any
    checkpoint: PathLike | None
    scheduler: str | None
    keeps_extremes: bool
    names: str | Sequence[str] | None

    def __post_init__(self) -> None:
        require_choice("--metric", self.metric, METRICS)
        require_choice("--variant", self.variant, names_in(VariantName))
        require_choice("--init", self.init or "k-means++", STARTS)
        require_integer("k", 1 if self.k is None else self.k, 1)
        as_generator(self.seed)
        require_range_and_method(1, self.k_max, self.k_method)
        as_bytes(self.settings.memory)
        if as_device(self.device) not in (None, "cpu"):
            if self.scheduler:
                raise ValueError(
                    "A fit with --scheduler runs on the workers' CPUs. Leave out --device."
                )
            require_gpu_extra()
        others = (
            self.trim,
            self.balance,
            self.settings.limits,
            self.effort != "auto",
            self.device not in (None, "cpu"),
        )
        if self.variant == "medoids" and self.init not in (None, "random"):
            raise ValueError("--variant medoids takes no --init but random.")
        if self.variant != "kmeans" and (any(others) or self.checkpoint or self.scheduler):
            raise ValueError(
                f"--variant {self.variant} takes no --trim, --balance, --min-size, --max-size, "
                "--effort, --device, --checkpoint or --scheduler."
            )

    @property
    def settings(self) -> Settings:
        return Settings(
            self.k or 1, self.init or "k-means++", effort=self.effort, metric=self.metric,
            trim=self.trim, device=self.device, memory=self.memory, balance=self.balance,
            min_size=as_size("--min-size", self.min_size),
            max_size=as_size("--max-size", self.max_size),
        )  # fmt: skip
