"""Tells scikit-learn's callbacks about a fit: a root task, and a subtask for each iteration."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config

from kentroid._utils.progress import Iteration, Progress


@contextmanager
def calling_back(
    estimator: Any, X: Any, sample_weight: Any, progress: Progress | None
) -> Iterator[Progress | None]:
    """Gives an observer that serves the estimator's callbacks, and `progress` too."""
    if not hasattr(estimator, "_skl_callbacks"):
        yield progress
        return
    root = estimator._init_callback_context(max_subtasks=None)  # the search decides how many

    def facts_for(hook: str, **attributes: Any) -> dict[str, Any]:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        routing = estimator._skl_callbacks.get_metadata_routing
        if get_config()["enable_metadata_routing"] and not routing().consumes(hook, weights):
            weights = {}
        return {"estimator": estimator, "X": X, "metadata": weights} | attributes

    def observe(iteration: Iteration) -> bool:
        def attributes() -> dict[str, Any] | None:
            if iteration.centers is None:
                return None
            return estimator._attributes_for(iteration.centers())

        if progress:
            progress(iteration)
        task = root.subcontext("iteration").call_on_fit_task_begin(**facts_for("on_fit_task_begin"))
        facts = facts_for("on_fit_task_end", reconstruction_attributes=attributes)
        return bool(task.call_on_fit_task_end(**facts))

    root.call_on_fit_task_begin(**facts_for("on_fit_task_begin"))
    yield observe
    root.call_on_fit_task_end(**facts_for("on_fit_task_end", reconstruction_attributes={}))
