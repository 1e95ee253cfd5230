#include "trace/graphs.h"

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "abi/fork.h"
#include "abi/immortal.h"
#include "trace/engines.h"
#include "trace/lines.h"

namespace compat::trace {
namespace {

constexpr int kOverriddenShapes = 1011;

struct Node;
using NodePointer = std::shared_ptr<Node>;

// An attribute's values are in the member that suits its type.
struct Attribute {
  cudnnBackendAttributeType_t type{};
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<NodePointer> nodes;
};

struct Graph {
  // The graph's JSON is written once, under this name.
  std::string name;
  // This is the whole graph, if lines are being written.
  std::string as_in_line;
  std::map<int64_t, Tensor> tensors;
  bool has_unknown_extent = false;
};

// This is where a descriptor comes from. The graph is null for a descriptor that was not derived from one.
struct Origin {
  NodePointer graph;
  std::string engine = "null";
};

struct Node {
  cudnnBackendDescriptorType_t type{};
  std::map<int, Attribute> attributes;
  Origin origin;
  // An operation graph gets this when one of its plans first runs.
  std::unique_ptr<Graph> summary;
  bool has_run = false;
  // This is the hash of a plan's graph and engine, once it has run.
  uint64_t identity = 0;

  [[nodiscard]] const std::vector<int64_t>& integers(int name) const {
    static const Immortal<std::vector<int64_t>> none;
    const auto found = attributes.find(name);
    return found != attributes.end() ? found->second.integers : *none;
  }
  [[nodiscard]] int64_t integer(int name) const { return integers(name).empty() ? 0 : integers(name)[0]; }
};

struct Table {
  ForkSafeMutex mutex;
  std::unordered_map<cudnnBackendDescriptor_t, NodePointer> nodes;
  // A program may save a plan as JSON, and load it later. This has each saved plan, under the hash of its JSON.
  std::unordered_map<uint64_t, Origin> saved_plans;

  const NodePointer& operator[](cudnnBackendDescriptor_t descriptor) {
    NodePointer& node = nodes[descriptor];
    if (!node) node = std::make_shared<Node>();
    return node;
  }
};

Table& table() {
  static const Immortal<Table> instance;
  return *instance;
}

template <class Value, class Stored>
void copy(const void* values, int64_t count, std::vector<Stored>& target) {
  target.assign(static_cast<const Value*>(values), static_cast<const Value*>(values) + count);
}

Attribute read_attribute(cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  Attribute attribute{type, {}, {}, {}};
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    const auto* descriptors = static_cast<const cudnnBackendDescriptor_t*>(values);
    for (int64_t i = 0; i < count; ++i) attribute.nodes.push_back(table()[descriptors[i]]);
  } else if (type == CUDNN_TYPE_DOUBLE) {
    copy<double>(values, count, attribute.reals);
  } else if (type == CUDNN_TYPE_FLOAT) {
    copy<float>(values, count, attribute.reals);
  } else if (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_FRACTION) {
    copy<int64_t>(values, type == CUDNN_TYPE_FRACTION ? 2 * count : count, attribute.integers);
  } else if (type == CUDNN_TYPE_BOOLEAN || type == CUDNN_TYPE_CHAR) {
    copy<uint8_t>(values, count, attribute.integers);
  } else if (type != CUDNN_TYPE_HANDLE) {
    copy<int32_t>(values, count, attribute.integers);
  }
  return attribute;
}

// Each attribute is under its number, as a list of its values, after its type if that is wanted. Addresses are left
// out.
std::string as_json(const Node& node, bool with_types) {  // NOLINT(misc-no-recursion)
  std::string text = '{' + member("type", json(node.type));
  for (const auto& [name, attribute] : node.attributes) {
    std::string values;
    for (const NodePointer& part : attribute.nodes) values += ',' + as_json(*part, with_types);
    for (const double real : attribute.reals) values += ',' + json(real);
    for (const int64_t integer : attribute.integers) values += ',' + json(integer);
    if (values.empty() || attribute.type == CUDNN_TYPE_VOID_PTR) values = ",";
    values = '[' + values.substr(1) + ']';
    text += ',' + member(json(name).c_str(), with_types ? '[' + json(attribute.type) + ',' + values + ']' : values);
  }
  return text + '}';
}

template <class Names>
bool is_among(int name, const Names& names) {
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

void add_tensor(const Node& node, Role role, Graph& graph) {
  if (node.integer(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0) return;
  if (node.integer(CUDNN_ATTR_TENSOR_IS_BY_VALUE) != 0) role = Role::kHostValue;
  graph.has_unknown_extent |= node.attributes.count(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC) != 0 ||
                              node.integer(CUDNN_ATTR_TENSOR_VECTOR_COUNT) > 1;
  const int64_t id = node.integer(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  const Layout layout{static_cast<int>(node.integer(CUDNN_ATTR_TENSOR_DATA_TYPE)),
                      node.integers(CUDNN_ATTR_TENSOR_DIMENSIONS), node.integers(CUDNN_ATTR_TENSOR_STRIDES)};
  Role& known = graph.tensors.try_emplace(id, Tensor{json(id), layout, role, nullptr}).first->second.role;
  if (known != role) known = known == Role::kUpdate || role == Role::kUpdate ? Role::kUpdate : Role::kIntermediate;
}

// Adds the tensors of a descriptor and of all that it holds.
void add_tensors(const Node& node, Graph& graph) {  // NOLINT(misc-no-recursion)
  const bool trains = node.integer(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE) == CUDNN_NORM_FWD_TRAINING;
  const auto writes = [&](int name) {
    return is_among(name, kGraphOutputs) || (trains && is_among(name, kGraphTrainingOutputs));
  };
  bool blends = false;
  bool is_known = false;
  for (const auto& [name, attribute] : node.attributes) {
    blends |= is_among(name, kGraphBlends) && !attribute.reals.empty() && attribute.reals[0] != 0;
    is_known |= writes(name);
  }
  for (const auto& [name, attribute] : node.attributes) {
    Role role = writes(name) ? Role::kOutput : Role::kInput;
    // An operation that calls.toml does not know may write any of its tensors.
    if (!is_known || (blends && writes(name))) role = Role::kUpdate;
    for (const NodePointer& part : attribute.nodes) {
      if (part->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
        add_tensor(*part, role, graph);
      } else {
        add_tensors(*part, graph);
      }
    }
  }
}

const Graph& summary_of(Node& node) {
  if (!node.summary) {
    auto graph = std::make_unique<Graph>();
    const std::string text = as_json(node, /*with_types=*/true);
    graph->name = name_of(hash_of(text));
    if (const Store* store = Store::get()) store->write("graphs/" + graph->name, text);
    if (Lines::get() != nullptr) graph->as_in_line = as_json(node, /*with_types=*/false);
    add_tensors(node, *graph);
    node.summary = std::move(graph);
  }
  return *node.summary;
}

uint64_t hash_of_text(const void* text, int64_t most) {
  const auto* letters = static_cast<const char*>(text);
  return hash_of({letters, strnlen(letters, most)});
}

}  // namespace

void after_create(const Functions& /*real*/, cudnnBackendDescriptorType_t type,
                  const cudnnBackendDescriptor_t* created) {
  const std::scoped_lock lock(table().mutex);
  table().nodes.erase(*created);
  table()[*created]->type = type;
}

void before_destroy(cudnnBackendDescriptor_t descriptor) {
  const std::scoped_lock lock(table().mutex);
  table().nodes.erase(descriptor);
}

void after_set(const Functions& real, cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
               cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  if (values == nullptr || count < 1) return;
  const auto* parts = static_cast<const cudnnBackendDescriptor_t*>(values);
  const std::string engine = name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG ? describe_engine(real, parts[0]) : "";
  const std::scoped_lock lock(table().mutex);
  Node& node = *table()[descriptor];
  node.identity = 0;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) {
    const auto saved = table().saved_plans.find(hash_of_text(values, count));
    if (saved != table().saved_plans.end()) node.origin = saved->second;
  } else if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH || name == CUDNN_ATTR_ENGINE_OPERATION_GRAPH) {
    node.origin.graph = table()[parts[0]];
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    node.origin = table()[parts[0]]->origin;
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) {
    node.origin = {table()[parts[0]]->origin.graph, engine};
  } else if (name == kOverriddenShapes) {
    node.attributes[name] = {};
  } else {
    node.attributes[name] = read_attribute(type, count, values);
  }
}

// The heuristic fills in engine configurations, and a configuration fills in its engine.
void after_get(const Functions& /*real*/, cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
               cudnnBackendAttributeType_t type, int64_t requested, const int64_t* count, const void* values) {
  const int64_t filled = count != nullptr ? std::min(*count, requested) : requested;
  if (values == nullptr || filled < 1) return;
  const std::scoped_lock lock(table().mutex);
  const Origin origin = table()[descriptor]->origin;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) table().saved_plans[hash_of_text(values, filled)] = origin;
  if (name != CUDNN_ATTR_ENGINEHEUR_RESULTS && name != CUDNN_ATTR_ENGINECFG_ENGINE &&
      name != CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) {
    return;
  }
  for (const NodePointer& result : read_attribute(type, filled, values).nodes) result->origin = origin;
}

void identify_plan(Fingerprint& call, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack) {
  const std::scoped_lock lock(table().mutex);
  Node& node = *table()[plan];
  if (node.identity == 0 && node.origin.graph) {
    node.identity = hash_of(summary_of(*node.origin.graph).name + node.origin.engine);
  }
  call.add("plan", node.identity);
  const Node& pack = *table()[variant_pack];
  call.add("overridden shapes", pack.attributes.count(kOverriddenShapes));
  for (const int64_t id : pack.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)) call.add("id", id);
  for (const int64_t address : pack.integers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)) call.add("address", address != 0);
}

void describe_plan(Call& call, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack) {
  const std::scoped_lock lock(table().mutex);
  Node& node = *table()[plan];
  if (!node.origin.graph) {
    call.set_obstacle("its plan was loaded from JSON that another process made");
    return;
  }
  const Graph& graph = summary_of(*node.origin.graph);
  call.set_graph(graph.name, node.origin.engine, graph.as_in_line);
  if (!std::exchange(node.has_run, true)) call.set_has_new_plan();
  const Node& pack = *table()[variant_pack];
  if (graph.has_unknown_extent || pack.attributes.count(kOverriddenShapes) != 0) {
    call.set_obstacle("its tensors are ragged or vectorised, or get their shapes at run time");
    return;
  }
  const std::vector<int64_t>& ids = pack.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const std::vector<int64_t>& addresses = pack.integers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  for (auto [id, tensor] : graph.tensors) {
    const size_t index = std::find(ids.begin(), ids.end(), id) - ids.begin();
    if (index >= std::min(ids.size(), addresses.size())) continue;
    tensor.address = reinterpret_cast<const void*>(addresses[index]);  // NOLINT(performance-no-int-to-ptr)
    call.add_tensor(std::move(tensor));
  }
}

}  // namespace compat::trace
