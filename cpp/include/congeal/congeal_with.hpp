#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "congeal/congeal.hpp"

namespace congeal {

/// Every item, in order, at some pose: densely packed on one grid, channels interleaved, in the
/// items' own units. Pixels that are missing or out of view, and the whole of a blank item, hold
/// the mean of the set, which is 0 where no item is in view. The memory is lent for one call.
struct Batch {
  const float* pixels;
  int count;
  Grid grid;
  int channels;
};

/// A model of aligned items. It is called on the caller's thread, and may throw to end the run.
class Scorer {
 public:
  virtual ~Scorer() = default;
  virtual void fit(const Batch& aligned) = 0;
  /// A finite score for each item; higher is better.
  virtual std::vector<double> score(const Batch& aligned) = 0;
};

struct CongealWithOptions {
  Model model = Model::affine;
  /// The template's shape. By default the median of the items'.
  std::optional<Shape> shape;
  /// Empty, or a start for each item, from its indices to the template's.
  std::vector<Transform> init;
  /// As in Bounds. Most models would rather see no item at all than an odd one, so these are on by
  /// default; the shift is then a third of the template's longest side.
  std::optional<double> max_shift;
  double max_rotation = Bounds::none, max_scale = 2;
  /// Each round is one fit, and two scorings for each parameter of the model, and one more.
  int max_rounds = 50;
  Execution execution;
};

/// Aligns 2-D or 3-D images under any model of them, by turns fitting it and making small changes
/// of pose that raise each item's score. The mean pose stays as it started.
///
/// The result's scores are the scorer's (NaN for a blank item), and its entropy is that at each
/// round. An item is ok if it came to rest inside the bounds, and `congeal`, started from the
/// result, accepts it and finds no far better pose for it.
CongealResult congeal_with(const std::vector<ImageView>& items, Scorer& scorer,
                           const CongealWithOptions& options = {});

}  // namespace congeal
