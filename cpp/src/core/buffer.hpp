#pragma once

#include <cstddef>
#include <memory>

namespace congeal {

/// Uninitialised floats, aligned for the kernels, which may read a little past either end.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::ptrdiff_t size);
  Buffer(std::ptrdiff_t size, float value);

  float* data() { return data_; }
  const float* data() const { return data_; }
  float& operator[](std::ptrdiff_t i) { return data_[i]; }
  float operator[](std::ptrdiff_t i) const { return data_[i]; }

 private:
  std::unique_ptr<float[]> storage_;
  float* data_ = nullptr;
};

}  // namespace congeal
