"""Other ways to compute a case, which may be faster."""

from dataclasses import replace
from typing import Any, get_args

import cudnn_catalog
from cudnn_harness.operations.common.operation import Case
from cudnn_harness.operations.convolution import PASSES, Convolution, algorithms
from cudnn_harness.operations.graph_convolution import GraphConvolution
from cudnn_harness.operations.rnn import case as rnn

_RNN_ALGORITHMS = {"standard": "STANDARD", "static": "PERSIST_STATIC", "small": "PERSIST_STATIC_SMALL_H"}
_SEARCH = (
    "{algorithm}, which a framework's search finds: torch.backends.cudnn.benchmark = True in PyTorch, and the default "
    "autotuning in TensorFlow and JAX"
)


def _of_convolution(case: Convolution) -> dict[str, Convolution]:
    catalog = cudnn_catalog.load()
    step = PASSES[case.direction]
    names = algorithms(case.direction)
    enumerators = catalog.enumerators(f"cudnnConvolution{step.short}Algo_t", catalog.latest(8))
    others = {
        f"{enumerator}, which cudnnFindConvolution{step.function}Algorithm finds": replace(case, algorithm=names[value])
        for enumerator, value in enumerators.items()
        if value in names
    }
    as_graph = replace(GraphConvolution(**vars(case)), name=f"graph-{case.name}", algorithm="fastest")
    return others | {"{algorithm}, in a plan of the graph API that is made once and reused": as_graph}


def alternatives(case: Case) -> dict[str, Case]:
    """Return the other cases, each under the setting that gets it. In that, ``{algorithm}`` stands for what ran."""
    others: dict[str, Any] = {}
    if isinstance(case, GraphConvolution):
        others = {_SEARCH: replace(case, algorithm="fastest")}
    elif isinstance(case, Convolution):
        others = _of_convolution(case)
    elif isinstance(case, rnn.Case):
        chosen = (name for name in get_args(rnn.Algorithm) if name in _RNN_ALGORITHMS)
        others = {f"CUDNN_RNN_ALGO_{_RNN_ALGORITHMS[name]}": replace(case, algorithm=name) for name in chosen}
    return {setting: replace(other, name=f"{other.name}/{i}") for i, (setting, other) in enumerate(others.items())}
