// An overlay has the brightest value in every frame, and edges that are sharper than a lens makes
// them, some of them straight. It keeps out of the middle, which saturated beads or cells do not.
// The rest of the view must change from frame to frame, or all of it is a drawing.
#include "sensor/overlay.hpp"

#include <algorithm>

#include "image/filter.hpp"
#include "image/values.hpp"

namespace congeal {
namespace {

constexpr std::size_t kFewestFrames = 3;
// So many of its pixels lie next to ones below this share of its height.
constexpr int kFewestAtEdge = 16;
constexpr float kFoot = 0.6f;
// It is masked with a rim, for digits that the frames at hand do not show.
constexpr int kRim = 3;
constexpr double kMostShare = 0.2, kLeastChange = 0.3;
// Strokes and bars have a straight edge of this many pixels.
constexpr int kStraight = 6;

using Marks = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

// Whether some marks that are `lit` lie in line along a column, with `dark` ones beside them.
bool has_straight_edge(const Marks& lit, const Marks& dark) {
  for (Eigen::Index x = 1; x < lit.cols(); ++x) {
    for (Eigen::Index y = 0, run = 0; y < lit.rows(); ++y) {
      run = lit(y, x) && dark(y, x - 1) ? run + 1 : 0;
      if (run == kStraight) return true;
    }
  }
  return false;
}

bool is_drawn(const Marks& lit, const Marks& dark) {
  const Eigen::Index rows = lit.rows() / 4, cols = lit.cols() / 4;
  return !lit.block(rows, cols, 2 * rows, 2 * cols).any() &&
         (has_straight_edge(lit, dark) || has_straight_edge(lit.transpose(), dark.transpose()));
}

}  // namespace

std::vector<std::uint8_t> beside_overlay(const Reel& reel) {
  if (reel.size() < kFewestFrames || reel.shape()[0] > 1) return {};
  const Image first = reel.sheet(0, 0);
  const auto [low, high] = kernels::get().range(channel_of(first.view(), 0));
  const auto top = float(high), foot = float(low + kFoot * (high - low));
  if ((values(first) == top).count() < kFewestAtEdge) return {};

  const std::ptrdiff_t size = first.size(), cols = reel.shape()[2], inner = size - 2 * cols;
  Eigen::ArrayXf least = values(first), most = least;
  Image ever(first.lattice, 1, false);
  values(ever) = (least == top).cast<float>();
  for (std::size_t i = 1; i < reel.size(); ++i) {
    const Image sheet = reel.sheet(i, 0);
    least = least.min(values(sheet)), most = most.max(values(sheet));
    values(ever) += (values(sheet) == top).cast<float>();
    const auto beside = [&](std::ptrdiff_t step) {
      return Eigen::ArrayXf::Map(&most[cols + step], inner);
    };
    const auto darkest = beside(-1).min(beside(1)).min(beside(-cols)).min(beside(cols));
    if ((least.segment(cols, inner) == top && darkest < foot).count() < kFewestAtEdge) return {};
  }
  const Eigen::Index rows = reel.shape()[1];
  if (!is_drawn(least.reshaped(cols, rows) == top, most.reshaped(cols, rows) < foot)) return {};
  const Image wide = box_mean(ever, kRim);
  const auto clear = values(wide) == 0;
  if (clear.count() < (1 - kMostShare) * size || (least < most).count() < kLeastChange * size)
    return {};
  std::vector<std::uint8_t> mask(size);
  Eigen::Array<std::uint8_t, Eigen::Dynamic, 1>::Map(mask.data(), size) =
      clear.cast<std::uint8_t>();
  return mask;
}

}  // namespace congeal
