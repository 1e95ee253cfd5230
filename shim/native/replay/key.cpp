#include "replay/key.h"

#include <atomic>
#include <cstring>

#include "abi/errors.h"
#include "abi/libraries.h"
#include "descriptors/sequences.h"
#include "descriptors/tensors.h"
#include "replay/driver.h"
#include "replay/replay.h"

namespace compat::replay {
namespace {

// A key has about 70 words, and two for each sequence. Most keys then need one allocation.
constexpr size_t kUsualWords = 256;

std::atomic<bool> has_seen_padding_with_value{false};
std::atomic<bool> has_seen_padding_without_value{false};

template <class Value>
void append(Key& key, const Value& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): A pointer's own bytes are what is wanted.
  constexpr size_t kBytes = sizeof(Value);
  constexpr size_t kWords = (kBytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  const size_t end = key.size();
  key.resize(end + kWords);
  std::memcpy(&key[end], &value, kBytes);
}

// An address can be freed and given out again, so the allocation's id counts too.
void append_memory(Key& key, const void* pointer) {
  constexpr int kBufferIdAttribute = 7;
  uint64_t id = 0;
  if (pointer != nullptr) driver()->pointer_attribute(&id, kBufferIdAttribute, pointer);
  append(key, pointer);
  append(key, id);
}

// Returns false if it is not known whether the padding is to be written.
bool append_sequences(Key& key, cudnnRNNDataDescriptor_t descriptor) {
  std::vector<int> lengths;
  const Sequences data = read_sequences(descriptor, &lengths);
  append(key, std::array<int, 5>{data.type, data.layout, data.steps, data.batch, data.width});
  append(key, data.padding_bits);
  key.insert(key.end(), lengths.begin(), lengths.end());

  const bool may_be_zero_or_none = data.layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED && data.padding_bits == 0;
  const bool program_uses_both = has_seen_padding_with_value && has_seen_padding_without_value;
  return !may_be_zero_or_none || !program_uses_both;
}

// Returns false if the descriptor cannot be read.
bool append_dropout(Key& key, cudnnHandle_t handle, cudnnDropoutDescriptor_t descriptor) {
  float rate = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
  if (descriptor != nullptr &&
      cudnn9().cudnnGetDropoutDescriptor(descriptor, handle, &rate, &states, &seed) != CUDNN_STATUS_SUCCESS) {
    return false;
  }
  append(key, rate);
  append(key, seed);
  append_memory(key, states);
  return true;
}

void append_state(Key& key, cudnnTensorDescriptor_t descriptor) {
  append(key, descriptor != nullptr);
  if (descriptor != nullptr) append(key, read_tensor(descriptor));
}

}  // namespace

std::optional<Key> make_key(const Computation& computation, uint64_t context_id) {
  Key key;
  key.reserve(kUsualWords);
  append(key, context_id);
  key.insert(key.end(), computation.numbers);
  Settings settings = computation.settings;
  settings.dropout = nullptr;
  append(key, settings);
  for (const void* pointer : computation.pointers) append_memory(key, pointer);
  try {
    for (cudnnTensorDescriptor_t state : computation.states) append_state(key, state);
    if (!append_sequences(key, computation.x) || !append_sequences(key, computation.y)) return std::nullopt;
  } catch (const Refusal&) {  // The direct call will give cuDNN's own status for a bad descriptor.
    return std::nullopt;
  }
  if (!append_dropout(key, computation.handle, computation.settings.dropout)) return std::nullopt;
  return key;
}

void note_padded_layout(bool has_value) {
  if (has_value) {
    has_seen_padding_with_value = true;
  } else {
    has_seen_padding_without_value = true;
  }
}

}  // namespace compat::replay
