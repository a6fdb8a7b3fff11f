#pragma once

#include <array>
#include <utility>

#include "image/pyramid.hpp"

namespace congeal::mosaics {

using Bounds = Eigen::AlignedBox3d;

/// One image of a mosaic, read in grey a box at a time. A pixel of level k is 2^k of the image's.
class Sheet {
 public:
  Sheet() = default;
  explicit Sheet(const ImageView& image);

  /// The index of the last pixel.
  Point extent() const { return to_point(shape_) - Point::Ones(); }
  Point centre() const { return extent() / 2; }
  int short_side() const { return std::min(shape_[1], shape_[2]); }
  /// In order round the image.
  std::array<Point, 4> corners() const;
  /// Of the corners under a pose; empty if one of them lies beyond its horizon.
  Bounds bounds(const Matrix& pose) const;
  /// How far apart, in the image's own units, the grey levels 0 and 1 are.
  double range() const { return range_; }

  int top_level() const { return top_level_; }
  const Lattice& lattice(int level) const {
    return level < first_kept_ ? pyramid_.lattice(level) : kept_[level - first_kept_].lattice;
  }
  Image grey(int level, const Box& box) const;
  Image grey(int level) const { return grey(level, {{}, lattice(level).shape}); }

 private:
  Image mix_channels(int level, const Box& box) const;

  Shape shape_{};
  double range_ = 0;
  int top_level_ = 0, first_kept_ = 1;
  /// The small levels are kept in grey, and the others read from the caller's image.
  Pyramid pyramid_;
  std::vector<Image> kept_;
};
using Sheets = std::vector<Sheet>;

/// The box around the part of `source` that falls on `target`; empty if there is none.
Bounds overlap(const Sheet& source, const Sheet& target, const Matrix& target_from_source);

/// The factor by which a pose enlarges areas at a point; negative beyond its horizon.
double stretch(const Matrix& pose, const Point& at);

/// Each pair of boxes that meet, the lower index first.
std::vector<std::pair<int, int>> meeting(const std::vector<Bounds>& boxes);

}  // namespace congeal::mosaics
