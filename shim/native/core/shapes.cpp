#include "shapes.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "library.h"

namespace compat {
namespace {

// In ints from a descriptor's start.
struct Places {
  size_t type, rank, dims, strides;
};

struct Fields {
  cudnnDataType_t type;
  int rank;
  Dims dims, strides;
};

constexpr size_t kLastPlace = 32;
// No two fields agree in all of these. The last one stays unset.
constexpr std::array<Fields, 4> kSamples = {{
    {CUDNN_DATA_HALF, 8, {2, 3, 5, 7, 4, 6, 9, 8}, {400'009, 130'003, 25'013, 3'001, 701, 101, 11, 1}},
    {CUDNN_DATA_DOUBLE, 3, {13, 17, 19}, {1, 23, 1'009}},
    {CUDNN_DATA_FLOAT, 4, {29, 31, 37, 41}, {47'027, 1'517, 41, 1}},
    {CUDNN_DATA_FLOAT, 0, {}, {}},
}};

void set(cudnnTensorDescriptor_t descriptor, const Fields& s) {
  check(cudnn9().cudnnSetTensorNdDescriptor(descriptor, s.type, s.rank, s.dims.data(), s.strides.data()));
}

void set(cudnnFilterDescriptor_t descriptor, const Fields& s) {
  const cudnnTensorFormat_t format = s.rank == 4 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  check(cudnn9().cudnnSetFilterNdDescriptor(descriptor, s.type, format, s.rank, s.dims.data()));
}

Fields ask(cudnnTensorDescriptor_t descriptor) {
  Fields s{};
  check(cudnn9().cudnnGetTensorNdDescriptor(descriptor, CUDNN_DIM_MAX, &s.type, &s.rank, s.dims.data(),
                                            s.strides.data()));
  return s;
}

Fields ask(cudnnFilterDescriptor_t descriptor) {
  Fields s{};
  cudnnTensorFormat_t format{};
  check(cudnn9().cudnnGetFilterNdDescriptor(descriptor, CUDNN_DIM_MAX, &s.type, &format, &s.rank, s.dims.data()));
  s.strides = s.dims;  // so that one search serves both kinds
  return s;
}

const int* at(const void* descriptor, size_t place) { return static_cast<const int*>(descriptor) + place; }

// A field's place is the first one where every sample holds what the getter says of it.
template <class Descriptor>
[[gnu::noinline]] std::optional<Places> find_places() try {
  struct Sample {
    Descriptor descriptor;
    Fields answer;
  };
  std::array<Sample, kSamples.size()> samples{};
  for (size_t i = 0; i < samples.size(); ++i) {
    auto* const descriptor = samples.at(i).descriptor.get();
    if (kSamples.at(i).rank > 0) set(descriptor, kSamples.at(i));
    samples.at(i).answer = ask(descriptor);
  }
  const auto find = [&](auto Fields::* field) {
    for (size_t place = 0; place <= kLastPlace; ++place) {
      const auto holds_it = [&](Sample& sample) {
        const size_t count = sizeof(sample.answer.*field) == sizeof(Dims) ? sample.answer.rank : 1;
        return std::memcmp(at(sample.descriptor.get(), place), &(sample.answer.*field), count * sizeof(int)) == 0;
      };
      if (std::all_of(samples.begin(), samples.end(), holds_it)) return place;
    }
    throw Refusal(CUDNN_STATUS_NOT_SUPPORTED, nullptr);
  };
  return Places{find(&Fields::type), find(&Fields::rank), find(&Fields::dims), find(&Fields::strides)};
} catch (const Refusal&) {
  log_note("this cuDNN's descriptors are read through its getters, which is slower");
  return std::nullopt;
}

template <class Handle>
[[gnu::noinline]] Shape through_getter(Handle descriptor) {
  thread_local Fields answer;
  answer = ask(descriptor);
  return {answer.type, answer.rank, answer.dims.data(), answer.strides.data()};
}

template <class Descriptor, class Handle>
Shape read(Handle descriptor) {
  static const std::optional<Places> places = find_places<Descriptor>();
  if (!places) return through_getter(descriptor);
  return {static_cast<cudnnDataType_t>(*at(descriptor, places->type)), *at(descriptor, places->rank),
          at(descriptor, places->dims), at(descriptor, places->strides)};
}

}  // namespace

Shape shape_of(cudnnTensorDescriptor_t descriptor) { return read<OwnedTensor>(descriptor); }

Shape shape_of(cudnnFilterDescriptor_t descriptor) { return read<OwnedFilter>(descriptor); }

}  // namespace compat
