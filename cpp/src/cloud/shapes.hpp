// Matching points by the shape of the surface around them.
#pragma once

#include "cloud/surface.hpp"
#include "match/association.hpp"

namespace congeal::points {

/// A descriptor for each point of a surface, stored as the kernels have them.
class Shapes {
 public:
  Shapes(const Surface& surface, Job& job);
  Shapes select(const std::vector<int>& indices) const;

  int size() const { return size_; }
  /// The `count` points least like the average, ascending. Flat ones would match any flat one.
  std::vector<int> salient(int count) const;

  /// Some of the shapes in `others` most like one of these, the most alike first.
  struct Alike {
    int index;
    float product;  ///< 1 if they are the same.
  };
  using Shortlist = std::array<Alike, kernels::kBlock>;
  std::vector<Shortlist> find_in(const Shapes& others, Job& job) const;

 private:
  explicit Shapes(int size)
      : size_(size), values_(kernels::padded(size) * kernels::kDescriptorSize, 0) {}
  static std::ptrdiff_t offset(int point, int bin);

  int size_;
  Buffer values_;
};

/// Up to `each` partners in `to`, well apart, for each of the `keys` most salient points of `from`.
/// The most alike pairs come first.
Candidates match_shapes(const Surface& from, const Surface& to, int keys, int each, Job& job);

}  // namespace congeal::points
