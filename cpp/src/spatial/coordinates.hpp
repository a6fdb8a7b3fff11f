#pragma once

#include <algorithm>
#include <vector>

#include "core/buffer.hpp"
#include "geometry/matrix.hpp"
#include "kernels/cloud_kernels.hpp"

namespace congeal::points {

using Vector = Eigen::Vector3f;

/// Points or directions as the kernels read them: an array of floats for each axis, padded with
/// zeros to whole blocks. Floats are enough once the points have been centred in double.
class Coordinates {
 public:
  Coordinates() = default;
  explicit Coordinates(int size)
      : size_(size), stride_(kernels::padded(size)), values_(3 * stride_) {
    for (int a = 0; a < 3; ++a) std::fill(axis(a) + size, axis(a) + stride_, 0.0f);
  }

  int size() const { return size_; }
  float* axis(int a) { return values_.data() + a * stride_; }
  const float* axis(int a) const { return values_.data() + a * stride_; }

  Vector operator[](int i) const { return {axis(0)[i], axis(1)[i], axis(2)[i]}; }
  Point point(int i) const { return (*this)[i].cast<double>(); }
  void set(int i, const Vector& value) {
    for (int a = 0; a < 3; ++a) axis(a)[i] = value[a];
  }

  Coordinates select(const std::vector<int>& indices) const {
    Coordinates chosen(int(indices.size()));
    for (int i = 0; i < chosen.size(); ++i) chosen.set(i, (*this)[indices[i]]);
    return chosen;
  }

  /// From the point `first` on. The arrays are null if there are no points.
  kernels::Axes view(int first = 0) const {
    return size_ ? kernels::Axes{axis(0) + first, axis(1) + first, axis(2) + first}
                 : kernels::Axes{};
  }

 private:
  int size_ = 0;
  std::ptrdiff_t stride_ = 0;
  Buffer values_;
};

}  // namespace congeal::points
