#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace congeal {

/// While one lives, the large buffers that its thread frees serve that thread again. The system
/// clears every new page, which can take as long as the work done on it.
class Recycler {
 public:
  Recycler();
  ~Recycler();
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;

 private:
  friend class Buffer;
  struct Block {
    std::unique_ptr<float[]> floats;
    std::size_t size;
  };
  std::vector<Block> spare_;
  Recycler* outer_;
};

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
  struct Release {
    std::size_t size;
    void operator()(float* floats) const;
  };
  std::unique_ptr<float[], Release> storage_{nullptr, {0}};
  float* data_ = nullptr;
};

}  // namespace congeal
