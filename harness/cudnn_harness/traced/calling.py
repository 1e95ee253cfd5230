"""Make any traced call on a library, from what calls.toml says of its parameters."""

import ctypes
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import cudnn_catalog
from cudnn_catalog import calls
from cudnn_catalog.calls import Invocation
from cudnn_harness.float64.formats import DOUBLE, Array, format_of
from cudnn_harness.operations.common.backend import Backend, Plan, integers
from cudnn_harness.operations.common.library import Library, StatusError, constant, int_array
from cudnn_harness.traced.trace import Call

_SPARE_BYTES = 1 << 20


@dataclass
class Prepared:
    run: Callable[[], None]
    workspace_bytes: int = 0
    engine: dict[str, Any] | None = None
    planning_seconds: float = 0


@dataclass
class Caller:
    """This makes the calls of one chain, which share their spaces. Each call has tensors of its own."""

    library: Library
    was_searched_for: bool = False
    """The program tried several engines for this graph, so it may take any that a library offers."""
    _sizes: dict[str, int] = field(default_factory=dict)

    def fill(self, call: Call, inputs: dict[str, Array]) -> dict[str, int]:
        """Give each tensor its contents, and return the addresses. An output starts as NaN, so that a gap shows."""
        summed = {op.one("OPERATION_REDUCTION_YDESC") for op in call.graph.operations} if call.graph else set()
        zeroed = {tensor.id for tensor in summed if tensor}
        addresses = {}
        for name, tensor in call.tensors.items():
            if tensor.role == "host":
                addresses[name] = inputs[name].ctypes.data
            elif name in inputs:
                addresses[name] = self.library.device.put(f"{call.sample} {name}", inputs[name])
            else:
                byte = 0 if tensor.role == "intermediate" or name in zeroed else 0xFF
                addresses[name] = self.library.device.put(
                    f"{call.sample} {name}", np.full(tensor.bytes, byte, np.uint8)
                )
        return addresses

    def fetch(self, call: Call) -> dict[str, Array]:
        written = (name for name, tensor in call.tensors.items() if tensor.is_written)
        return {name: self.library.device.get(f"{call.sample} {name}") for name in written}

    def prepare(self, call: Call, addresses: dict[str, int]) -> Prepared:
        return self._graph_call(call, addresses) if call.graph else self._legacy_call(call, addresses)

    def _plan(self, backend: Backend, call: Call) -> Plan:
        """Take the program's engine on its own release. On another, take the first that the heuristic offers."""
        assert call.graph
        graph = backend.rebuild(call.graph)
        traced = call.arguments["engine"]
        if traced and self.library.version == call.library.version:
            with suppress(StatusError):  # This GPU may be of another model than the program's.
                if plan := backend.plan(backend.engine(graph, traced["number"], traced["knobs"]), is_limited=False):
                    return plan
        offered = backend.engines(graph)
        if traced and self.was_searched_for:
            wanted = (traced["number"], traced["knobs"])
            offered = iter(
                sorted(offered, key=lambda e: ((e.number, backend.knobs(e)) != wanted, e.number != wanted[0]))
            )
        for engine in offered:
            # Frameworks pass over the engines that give up precision, unless the program allowed that.
            added = set(engine.notes) - set(traced["notes"] if traced else engine.notes)
            is_coarser = call.precision == "float" and engine.has_note(
                "DOWN_CONVERT_INPUTS", "TENSOR_CORE", among=added
            )
            if not is_coarser and (plan := backend.plan(engine, is_limited=False)):
                return plan
        raise StatusError("CUDNN_STATUS_NOT_SUPPORTED", "every engine")

    def _graph_call(self, call: Call, addresses: dict[str, int]) -> Prepared:
        backend = Backend(self.library)
        start = time.perf_counter()
        plan = self._plan(backend, call)
        seconds = time.perf_counter() - start
        pack = backend.build(
            "VARIANT_PACK",
            unique_ids=integers(*map(int, addresses)),
            data_pointers=("VOID_PTR", list(addresses.values())),
            workspace=("VOID_PTR", [self.library.device.space("workspace", plan.workspace_bytes)]),
        )
        run = partial(self.library.check, "cudnnBackendExecute", self.library.handle, plan.descriptor, pack)
        return Prepared(run, plan.workspace_bytes, {"number": plan.engine.number, "notes": plan.engine.notes}, seconds)

    def descriptor(self, kind: str, fields: dict[str, Any] | None) -> int | None:
        if fields is None:
            return None
        declared = calls.load().descriptors[kind]
        values: dict[str, Any] = fields | {
            "self": self.library.create(declared.type),
            "handle": self.library.handle,
            "null": None,
        }
        if kind == "Dropout":
            size = self.library.call("cudnnDropoutGetStatesSize", "sizeInBytes") if fields["rate"] else 0
            values |= {"states": self.library.device.space("dropout", size) if size else None, "state_bytes": size}
        elif "layers" in fields:
            values["dropout"] = self.descriptor("Dropout", fields.get("dropout") or {"rate": 0})
        for setter in declared.setters:
            if all(word in values or word.isdigit() for word in setter.arguments):
                given = (int(word) if word.isdigit() else values[word] for word in setter.arguments)
                self.library.check(setter.function, *(int_array(v) if isinstance(v, list) else v for v in given))
        created: int = values["self"]
        return created

    def _ask_sizes(self, query: Invocation, values: dict[str, Any], sizes: set[str]) -> None:
        cells = {word: ctypes.c_size_t() for word in query.arguments if word in sizes}
        given = (ctypes.byref(cells[word]) if word in cells else values.get(word) for word in query.arguments)
        self.library.check(query.function, *given)
        self._sizes |= {word: cell.value for word, cell in cells.items()}

    def _build_dynamic(self, call: Call, rnn: int, data_type: int) -> None:
        """The dynamic RNN algorithm is compiled for one size of batch before it runs."""
        sequences = call.arguments.get("xDesc") or call.arguments["yDesc"]
        batch = sequences[0]["dims"][0] if isinstance(sequences, list) else sequences["batch"]
        if call.declaration.lengths:
            self.library.call("cudnnBuildRNNDynamic", rnnDesc=rnn, miniBatch=batch)
            return
        plan = self.library.call(
            "cudnnCreatePersistentRNNPlan", "plan", rnnDesc=rnn, minibatch=batch, dataType=data_type
        )
        self.library.cleanup.callback(self.library.check, "cudnnDestroyPersistentRNNPlan", plan)
        self.library.check("cudnnSetPersistentRNNPlan", rnn, plan)

    def _legacy_call(self, call: Call, addresses: dict[str, int]) -> Prepared:
        declared = call.declaration
        values: dict[str, Any] = call.arguments | addresses | {"handle": self.library.handle}
        first_output = call.tensors[next(name for name in declared.outputs | declared.updates if name in call.tensors)]
        scalar = ctypes.c_double if format_of(first_output.type) is DOUBLE else ctypes.c_float
        values |= {name: ctypes.pointer(scalar(values[name])) for name in declared.factors if name in values}
        for parameter in cudnn_catalog.load().symbols[call.function].members:
            kind = declared.kind_of(parameter)
            stored = call.arguments.get(declared.grids.get(parameter.name, parameter.name))
            if kind and isinstance(stored, list):
                values[parameter.name] = (ctypes.c_void_p * len(stored))(*(self.descriptor(kind, s) for s in stored))
            elif kind:
                values[parameter.name] = self.descriptor(kind, stored)
        if declared.lengths:
            lengths = call.arguments["xDesc"]["lengths"]
            values[declared.lengths] = self.library.device.put("lengths", np.array(lengths, np.int32))
        if (call.arguments.get("rnnDesc") or {}).get("algo") == constant("CUDNN_RNN_ALGO_PERSIST_DYNAMIC"):
            self._build_dynamic(call, values["rnnDesc"], first_output.type)
        spaces = declared.workspaces | declared.reserve
        for query in declared.sizes:
            self._ask_sizes(Invocation.parse(query), values, set(spaces.values()))
        for name, size in spaces.items():
            # A size that no call gives may be a little larger on another release.
            values[size] = self._sizes.setdefault(size, 2 * call.arguments[size] + _SPARE_BYTES)
            values[name] = self.library.device.space(f"{name} {values[size]}", values[size]) if values[size] else None
        workspace = sum(values[size] for size in declared.workspaces.values())
        return Prepared(self.library.prepared(call.function, values), workspace)
