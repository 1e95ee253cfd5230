// The contents of descriptors, and where a tensor's elements lie.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/json.h"

namespace compat::trace {

// What a descriptor's getters returned, under the names that calls.toml gives.
class Fields {
 public:
  template <class Number>
  void add(const char* name, Number value) {
    if (numbers_.emplace(name, std::vector{static_cast<int64_t>(std::is_floating_point_v<Number> ? 0 : value)})
            .second) {
      append(name, json(value));
    }
  }
  void add(const char* name, const int* values, int count);
  void add(const char* name, const Fields& nested) { append(name, nested.as_json()); }

  [[nodiscard]] bool has(std::string_view name) const { return numbers_.count(name) != 0; }
  [[nodiscard]] const std::vector<int64_t>& operator[](std::string_view name) const { return numbers_.at(name); }
  [[nodiscard]] std::string as_json() const { return text_.empty() ? "null" : '{' + text_ + '}'; }

 private:
  void append(const char* name, const std::string& value) { text_ += (text_.empty() ? "" : ",") + member(name, value); }

  std::map<std::string_view, std::vector<int64_t>> numbers_;
  std::string text_;
};

// A layout with no dimensions stands for a tensor that was not given.
struct Layout {
  int type = -1;
  std::vector<int64_t> dims;
  std::vector<int64_t> strides;

  // Returns the bytes from the first element to the end of the last, or 0 if the data type's size is not known.
  [[nodiscard]] size_t bytes() const;
  [[nodiscard]] bool is_finite(const std::string& data) const;
};

// Returns a scaling factor for tensors of a type, or 0 if it is null.
double read_factor(const void* factor, int data_type);

// This takes a tensor, a filter or an RNN's sequences.
Layout layout_of(const Fields& descriptor);
Layout layout_of_steps(const std::vector<Fields>& steps);
// Returns the layout of a grid that has a column and a row for each pixel of some images.
Layout layout_of_grid(const Fields& images);
Layout layout_of_bytes(size_t bytes, int type);

}  // namespace compat::trace
