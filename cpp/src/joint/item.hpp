#pragma once

#include "congeal/congeal.hpp"
#include "image/gradients.hpp"
#include "solve/frame.hpp"
#include "solve/refine.hpp"

namespace congeal {

/// Such features turn with an item, so they are made as it lies in the template.
inline bool is_of_edges(Features features) {
  return features == Features::orientation || features == Features::sift;
}

/// The features and the criterion, resolved to what the sweeps need.
struct Recipe {
  Features features;
  kernels::Density density;
  Loss loss;
  bool of_scans = false;
  /// For Features::sift. Without one, the features are the descriptors themselves.
  const Codebook* codebook = nullptr;

  /// `two_level` says that the items are drawn in two values, such as ink and paper.
  Recipe(Features kind, Criterion criterion, bool two_level);
};

/// How many channels features have, given the items' and the size of the codebook's centres; 0 if
/// that is no codebook's.
int feature_channels(Features features, int channels, int dims, std::size_t centres);

/// One member of a set, and where it stands.
struct Item {
  Item() = default;
  /// Of the box `inside` the view, if there is one. `common` tones, unless empty, serve in place of
  /// the item's own range. `mask` may have no data.
  Item(ImageView view, ImageView mask, const Matrix& start, const std::optional<Box>& inside,
       const std::vector<Tone>& common, const Frame& frame);

  /// Where its indices start in the frame.
  Matrix placement;
  Pyramid pyramid;
  /// Takes the pyramid's values to the template's scale of intensity.
  std::vector<Tone> tones;
  /// From the template's frame to the item's.
  Matrix pose = Matrix::Identity();
  /// Whether it has any detail, and whether it is part of the template.
  bool usable = false, member = false;
  Agreement agreement;

  /// At the current level: the working form, its features at the samples, and the steps so far.
  Patches patches;
  float* values = nullptr;
  Descent descent;

  /// Makes its start where it now stands, in a frame that `gauge` has moved.
  void restart(const Matrix& gauge);

  Patches extract(const Samples& samples, const Recipe& recipe) const;

 private:
  Image edge_features(const Lattice& box, int level, const Recipe& recipe) const;
};

}  // namespace congeal
