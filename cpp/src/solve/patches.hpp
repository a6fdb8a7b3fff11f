#pragma once

#include <functional>

#include "image/pyramid.hpp"
#include "solve/samples.hpp"

namespace congeal {

/// An image's working form at one level: its features, where the samples fall on it.
class Patches {
 public:
  /// Makes the features of a box of the image's level, on just that box.
  using Extract = std::function<Image(const Box&)>;

  Patches() = default;
  /// The features of a whole image, for samples in one box.
  explicit Patches(Image whole) { add(std::move(whole)); }
  /// The features around each box of the samples.
  explicit Patches(std::vector<Image> parts) {
    for (Image& part : parts) add(std::move(part));
  }
  /// For an image whose level lies on `lattice`, and which will stay near `pose`. Features within
  /// `reach` pixels of a box's edge are not trusted.
  Patches(const Lattice& lattice, const Samples& samples, const Matrix& pose, int reach,
          const Extract& extract);

  int channels() const { return patches_[0].features.channels; }
  /// Fills an array over the samples. A pose maps the template's frame to the image's.
  void sample(const Samples& samples, const Matrix& pose, float* out) const;
  /// The features of the whole image. The samples must have been a whole lattice.
  const Image& whole() const { return patches_[0].features; }
  Image& whole() { return patches_[0].features; }

 private:
  void add(Image features);

  struct Patch {
    Image features;
    Matrix index_from_frame;
  };
  std::vector<Patch> patches_;
};

}  // namespace congeal
