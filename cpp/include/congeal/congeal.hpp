#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "congeal/funnel.hpp"
#include "congeal/lock.hpp"

namespace congeal {

/// How a stack of pixels is scored.
enum class Criterion { entropy, variance };

/// How far an item may move from its start.
struct Bounds {
  static constexpr double none = std::numeric_limits<double>::infinity();
  double max_shift = none;     ///< Of the template's centre, in world units.
  double max_rotation = none;  ///< Degrees.
  double max_scale = none;     ///< The largest ratio of stretching or shrinking, in any direction.

  void set_bounds(const Bounds& bounds) { *this = bounds; }
};

struct CongealOptions : Bounds {
  Model model = Model::affine;
  Features features = Features::automatic;
  /// For Features::sift: from 2 to 64.
  int clusters = 16;
  Criterion criterion = Criterion::entropy;
  /// The template's shape. By default the reference's, else the median of the items'.
  std::optional<Shape> shape;
  /// Where to look: a u8 view of the template's shape, nonzero where wanted.
  std::optional<ImageView> mask;
  /// Empty, or a u8 view for each item, nonzero where valid. A view with no data stands for "all".
  std::vector<ImageView> item_masks;
  /// The item that keeps its starting pose. Without one, the mean pose stays as it started.
  std::optional<int> reference;
  /// Empty, or a start for each item, from its indices to the template's. By default the centres
  /// coincide.
  std::vector<Transform> init;
  Execution execution;
  /// Whether the grids place the items in a scanner's space. Then they may start in any pose, a fit
  /// beyond rigid favours the brain, and unless a reference, shape, mask or init fixes the
  /// template's grid, it is the one that the items share or else a new one that holds them all.
  bool scanner = false;
  /// Whether the items are a series, in which each resembles those next to it. The scene may then
  /// drift out of view, fade, or slowly turn into another.
  bool ordered = false;
  /// Flags from `congeal::lock`. A stack of up to 7 planes never tilts, unless it is one of a set
  /// of scans that is not ordered.
  unsigned lock = 0;
};

struct CongealResult : Alignments {
  /// Mean entropy of the pixel stacks, in bits, at each sweep. Coarser levels are shifted to join
  /// the curve of the finest.
  std::vector<double> entropy;
  /// The features that were used in the end.
  Features features = Features::automatic;
  /// For `align_to_funnel`. It has no steps if fewer than two items had any detail.
  Funnel funnel;
};

/// Aligns two or more 2-D or 3-D images to each other by minimising the entropy of their pixel
/// stacks (Learned-Miller, "Data driven image models through continuous joint alignment", 2006).
/// `warp` and `mean_image` then give the aligned images and the template. Of a large set, a sample
/// makes the model and the rest goes down its funnel; see parts.hpp.
CongealResult congeal(const std::vector<ImageView>& items, const CongealOptions& options = {});

}  // namespace congeal
