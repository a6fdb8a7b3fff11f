#pragma once

#include "congeal/congeal.hpp"
#include "solve/agreement.hpp"
#include "solve/descent.hpp"
#include "solve/patches.hpp"

namespace congeal {

/// The features and the criterion, resolved to what the sweeps need.
struct Recipe {
  Features features;
  kernels::Density density;
  Loss loss;

  /// `two_level` says that the items are drawn in two values, such as ink and paper.
  Recipe(Features kind, Criterion criterion, bool two_level);
};

/// The limits on a pose, in the frame's units, about the pose `anchor` of the output frame.
struct Limits {
  int dims;
  double shift, radians, scale;
  Matrix anchor = Matrix::Identity();

  Matrix apply(const Matrix& pose) const;
};

/// One member of a set, and where it stands.
struct Item {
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

  Patches extract(const Samples& samples, const Recipe& recipe) const;
  /// Folds the gains and offsets that the steps have found into the tones.
  void adopt_tones();
};

/// A pose after steps against one fixed table.
struct Refined {
  Matrix pose = Matrix::Identity();
  Descent descent{};
  Agreement agreement{};
};

/// Steps an item on from `start` until it moves by less than `tolerance` pixels. `own`, unless
/// null, is the item's share of the table, which is left out of the agreement.
Refined refine(const Patches& patches, Refined start, const Table& table, const float* own,
               const Limits& limits, double tolerance);

}  // namespace congeal
