"""The tracer's wrapper for each compute call and its reader for each descriptor, from calls.toml."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace

from codegen import routes, syntax
from codegen.exports import known_to_the_core
from cudnn_catalog import Catalog, Symbol, calls
from cudnn_catalog.calls import Call, Descriptor, Invocation

# These are the symbol versions of the first three entries of `Interface`, in trace/library.h.
_VERSIONS = ("libcudnn.so.8", "libcudnn.so.9", "libcudnn_compat9.so")
_INTERFACES = range(len(_VERSIONS) + 2)
_NOT_KEPT = ("states", "seed", "fill")
"""These results of getters would make equal calls distinct, and no result that is judged depends on them."""
_LIFE_CYCLE = re.compile(r"cudnn(Create|Destroy)(\w+)Descriptor")


def _size_queries() -> dict[str, dict[int, str]]:
    """Return the functions that give the sizes of spaces. Each has the kind of space for each result's position."""
    queries: dict[str, dict[int, str]] = {}
    for call in calls.load().declared.values():
        kinds = dict.fromkeys(call.workspaces.values(), "workspace") | dict.fromkeys(call.reserve.values(), "reserve")
        for query in map(Invocation.parse, call.sizes):
            queries[query.function] = {
                place: kinds[word] for place, word in enumerate(query.arguments) if word in kinds
            }
    return queries


def _wrapped(catalog: Catalog) -> list[Symbol]:
    queries = _size_queries()
    noted = (f for f in catalog.functions(*catalog.releases) if f.name in queries or _LIFE_CYCLE.fullmatch(f.name))
    return [
        replace(f, members=tuple(known_to_the_core(catalog, member) for member in f.members))
        if f.first > catalog.symbols["cudnnGraphVersionCheck"].first
        else f
        for f in (*routes.traced(catalog), *noted)
    ]


def _called(catalog: Catalog) -> list[Symbol]:
    """Return the functions that the tracer calls in the traced library."""
    getters = [getter.function for kind in calls.load().descriptors.values() for getter in kind.getters]
    others = dict.fromkeys([*getters, "cudnnGetVersion", "cudnnGetStream"])
    return [*_wrapped(catalog), *(catalog.symbols[name] for name in others)]


def header(catalog: Catalog) -> str:
    functions = _called(catalog)
    attributes = {
        key: [catalog.symbols[f"CUDNN_ATTR_OPERATION_{name}"].value_in(catalog.newest) for name in names]
        for key, names in calls.load().graph.items()
    }
    return syntax.join(
        '#pragma once\n#include "api.h"\nnamespace compat::trace {',
        (
            f"constexpr int kGraph{key.title().replace('_', '')}[] = {{{', '.join(map(str, numbers))}}};"
            for key, numbers in attributes.items()
        ),
        "struct Functions {",
        (f"  {syntax.prototype(function, f'(*{function.name})')};" for function in functions),
        "  template <class Visitor> void for_each(Visitor visit) {",
        (f'    visit("{function.name}", {function.name});' for function in functions),
        "  }\n};\n}  // namespace compat::trace",
    )


def _getter(catalog: Catalog, getter: Invocation, declared: set[str]) -> Iterator[str]:
    """Yield the statements that call one getter, and add its results to the fields."""
    arguments = []
    additions = []
    known_before = set(declared)
    for parameter, word in zip(catalog.symbols[getter.function].members, getter.arguments, strict=True):
        name, _, count = word.removesuffix("]").partition("[")
        pointee = parameter.type.removesuffix("*").strip()
        if word == "null" or not parameter.type.endswith("*"):
            arguments.append("nullptr" if word == "null" else word)
        elif count:
            # An earlier getter has given the length of a long array. Any other array has an entry for each axis.
            if count in known_before:
                yield f"  std::vector<int> {name}(std::max({count}, 1));"
            else:
                yield f"  std::array<int, CUDNN_DIM_MAX> {name}{{}};"
            arguments.append(f"{name}.data()")
            additions.append(f'fields.add("{name}", {name}.data(), std::clamp<int>({count}, 0, {name}.size()));')
        else:
            if name not in declared:
                pointee = "uint64_t" if pointee == "void" else pointee  # This holds a value of any data type.
                yield f"  {syntax.declare(pointee, name)}{{}};"
            declared.add(name)
            arguments.append(f"&{name}")
            if kind := calls.descriptor_kind(pointee):
                additions.append(f'fields.add("{name}", read_{kind}<Result>(real, handle, {name}));')
            elif name not in _NOT_KEPT:
                additions.append(f'fields.add("{name}", {name});')
    function = f"real.{getter.function}"
    yield f"  if ({function} && {function}({', '.join(arguments)}) == 0) {{ {' '.join(additions)} }}"


def _reader(catalog: Catalog, kind: str, descriptor: Descriptor) -> Iterator[str]:
    parameters = "[[maybe_unused]] const Functions& real, [[maybe_unused]] cudnnHandle_t handle, "
    parameters += f"cudnn{descriptor.type}Descriptor_t self"
    yield "template <class Result = Fields>"
    yield f"Result read_{kind}({parameters}) {{\n  Result fields;\n  if (self == nullptr) return fields;"
    declared: set[str] = set()
    for getter in descriptor.getters:
        yield from _getter(catalog, getter, declared)
    yield "  return fields;\n}"


def _description(function: Symbol, call: Call) -> Iterator[str]:
    """Yield the statements that tell a ``Call`` about each argument."""
    tensors = call.outputs | call.updates | call.inputs
    sizes = (call.workspaces | call.reserve).values()
    layouts = {}
    for parameter in function.members:
        name = parameter.name
        kind = call.kind_of(parameter)
        if kind and parameter.type.endswith("*"):
            yield f"std::vector<Fields> {name}_;"
            yield f"for (int i = 0; {name} && i < {call.steps}; ++i)"
            yield f"  {name}_.push_back(read_{kind}(real, handle, {name}[i]));"
            yield f'call.add("{name}", {name}_);'
            layouts[name] = f"layout_of_steps({name}_)"
        elif kind and name in tensors.values():
            yield f'const Fields {name}_ = read_{kind}(real, handle, {name}); call.add("{name}", {name}_);'
            layouts[name] = f"layout_of({name}_)"
        elif kind and kind != "RNNData":
            yield f'call.add("{name}", read_{kind}(real, handle, {name}));'
        elif name in call.varying or name in sizes:
            yield f'call.add_varying("{name}", json({name}));'
        elif not kind and "*" not in parameter.type and name != "handle":
            yield f'call.add("{name}", json({name}));'
    layouts |= {name: f"layout_of_grid({image}_)" for name, image in call.grids.items()}
    first = next(layouts[shape] for shape in tensors.values() if shape in layouts)
    yield f"[[maybe_unused]] const int type = {first}.type;"
    for name in call.factors:
        yield f'[[maybe_unused]] const double {name}_ = call.add_factor("{name}", {name}, type);'
    for name, shape in tensors.items():
        role = "Role::kInput" if name in call.inputs else "Role::kUpdate" if name in call.updates else "Role::kOutput"
        if name in call.blends:
            role = f"{call.blends[name]}_ != 0 ? Role::kUpdate : Role::kOutput"
        layout = layouts.get(shape, f"layout_of_bytes({shape}, type)")
        yield f'call.add_tensor({{"{name}", {layout}, {role}, {name}}});'
    for name, size in call.reserve.items():
        yield f"call.set_reserve({size} > 0 ? {name} : nullptr, {str(call.follows).lower()});"


def _settings(catalog: Catalog, function: Symbol) -> Iterator[str]:
    """Yield the statements that describe a call which is only counted. It has its descriptors and its modes."""
    for parameter in function.members:
        name, kind = parameter.name, calls.descriptor_kind(parameter.type)
        symbol = catalog.symbols.get(parameter.type)
        if kind in calls.load().descriptors and "*" not in parameter.type:
            yield f'call.add("{name}", read_{kind}(real, handle, {name}));'
        elif symbol and symbol.kind == "enum":
            yield f'call.add("{name}", json({name}));'


def _identification(function: Symbol, call: Call) -> Iterator[str]:
    """Yield the statements that give a ``Fingerprint`` every argument that does not vary."""
    yield f'call.add("function", {zlib.crc32(function.name.encode())}U);'
    for parameter in function.members:
        name, kind = parameter.name, call.kind_of(parameter)
        is_readable = kind in calls.load().descriptors
        if is_readable and "*" not in parameter.type:
            yield f'const auto {name}_ = read_{kind}<Fingerprint>(real, handle, {name}); call.add("{name}", {name}_);'
        elif is_readable and call.steps:
            yield f"for (int i = 0; {name} && i < {call.steps}; ++i)"
            yield f'  call.add("{name}", read_{kind}<Fingerprint>(real, handle, {name}[i]));'
        elif name not in call.varying:
            yield f'call.add("{name}", {name});'
    for name in call.factors:
        output_descriptor = next(iter((call.outputs | call.updates).values()))
        yield f'call.add("{name}", read_factor({name}, {output_descriptor}_.data_type()));'
    if function.name in routes.GRAPH_CALLS:
        yield "identify_plan(call, executionPlan, variantPack);"


def _observation(function: Symbol) -> str:
    """Return the statements that run a function which computes nothing and note what it did, or an empty string."""
    name = function.name
    arguments = syntax.arguments(function)
    if observer := routes.GRAPH_OBSERVERS.get(name):
        if observer.startswith("before"):
            return f"observe(CUDNN_STATUS_SUCCESS, [&] {{ {observer}({arguments}); }}); return run();"
        notes = f"{observer}(real, {arguments});"
    elif life_cycle := _LIFE_CYCLE.fullmatch(name):
        change = 1 if life_cycle[1] == "Create" else -1
        notes = f'if ({function.members[0].name}) count_descriptors("descriptors {life_cycle[2]}", {change});'
    else:
        results = _size_queries().get(name, {}).items()
        notes = " ".join(f'note_answer("answers {name} {kind}", {function.members[i].name});' for i, kind in results)
    return notes and f"return observe(run(), [&] {{ {notes} }});"


def _wrapper(catalog: Catalog, function: Symbol) -> Iterator[str]:
    name = function.name
    yield f"cudnnStatus_t trace_{name}(Interface interface, {syntax.parameters(function)}) {{\n  const Nesting nesting;"
    yield "  const Library& library = library_behind(interface);\n  const Functions& real = library.functions;"
    yield f"  if (!real.{name}) return library.not_supported();"
    yield f"  const auto run = [&] {{ return real.{name}({syntax.arguments(function)}); }};"
    if observation := _observation(function):
        yield f"  {observation}\n}}"
        return
    traced_name = "cudnnBackendExecute" if name in routes.GRAPH_CALLS else name
    yield "  const auto identify = [&](Fingerprint& call) {"
    yield from (f"    {statement}" for statement in _identification(function, calls.load().declared.get(name, Call())))
    yield "  };"
    yield f'  return traced(library, "{traced_name}", run, identify, [&]([[maybe_unused]] Call& call) {{'
    if name in routes.GRAPH_CALLS:
        yield f"    call.set_handle(handle, {str(routes.GRAPH_CALLS[name]).lower()});"
        yield "    describe_plan(call, executionPlan, variantPack);"
    elif call := calls.load().declared.get(name):
        yield "    call.set_handle(handle, false);"
        yield from (f"    {statement}" for statement in _description(function, call))
    else:
        yield from (f"    {statement}" for statement in _settings(catalog, function))
    yield "  });\n}"


def _entry_points(catalog: Catalog, function: Symbol) -> Iterator[str]:
    """Yield a function's entry for each interface, and the symbols by which a preloaded tracer gets the calls."""

    def entry(interface: int, name: str) -> str:
        body = f"return trace_{function.name}(Interface{{{interface}}}, {syntax.arguments(function)});"
        return f"COMPAT_EXPORT {syntax.prototype(function, name)} {{ {body} }}"

    yield from (entry(index, f"entry{index}_{function.name}") for index in _INTERFACES)
    yield "#ifdef __ELF__"
    exists = (function.first.major < 9, function.exists_in(catalog.newest), True)
    for index, version in enumerate(_VERSIONS):
        if exists[index]:  # A version with one @ is found only by those who ask for it.
            yield f'__asm__(".symver entry{index}_{function.name}, {function.name}@{version}");'
    if function.name in {linked.name for linked in routes.translated(catalog) + routes.planned(catalog)}:
        yield entry(_INTERFACES[-1], routes.PREFIX_9 + function.name)
    yield "#endif"


def source(catalog: Catalog) -> str:
    functions = _wrapped(catalog)
    return syntax.join(
        (f'#include "{name}.h"' for name in ("abi/export", "trace/graphs", "trace/wrappers")),
        "namespace compat::trace {\nnamespace {",
        *(_reader(catalog, kind, descriptor) for kind, descriptor in calls.load().descriptors.items()),
        *(_wrapper(catalog, function) for function in functions),
        "}  // namespace",
        *(_entry_points(catalog, function) for function in functions),
        "void* entry_point(Interface interface, std::string_view name) {",
        (
            f'  if (name == "{f.name}") return reinterpret_cast<void*>('
            f"std::array{{{', '.join(f'entry{index}_{f.name}' for index in _INTERFACES)}}}[interface]);"
            for f in functions
        ),
        "  return nullptr;\n}\n}  // namespace compat::trace",
    )


def version_script() -> str:
    """Return the linker script. It has each version of ``dlsym`` that platform/linux_tracing.cpp defines."""
    return syntax.join(
        "GLIBC_2.2.5 { global: dlsym; local: *; };",
        (f"{version} {{ global: dlsym*; }};" for version in ("GLIBC_2.17", "GLIBC_2.34")),
        (f"{version} {{ global: cudnn*; }};" for version in _VERSIONS),
        "libcudnn_compat_tracer.so { global: ccompat*; };",
    )
