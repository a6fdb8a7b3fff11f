#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// The places at which one pyramid level of the template is looked at: all of its lattice, or some
/// boxes of it. An array over the samples holds packed boxes of one shape, one after another; with
/// several channels, one such array follows another.
class Samples {
 public:
  /// Some rows of one box: the unit of parallel work, small enough to stay in cache.
  struct Run {
    int box, first_row, last_row, start, size;
  };

  /// All of `wanted`, an image that is 1 where to look and 0 elsewhere, or has no channels.
  Samples(int level, double pixel, const Image& wanted);
  /// Boxes of it, of one shape, at the given corners.
  Samples(int level, double pixel, const Image& wanted, Shape box,
          const std::vector<Shape>& corners);

  /// Moves several boxes by turns a quarter of a pixel back and forth. Linear interpolation pulls a
  /// shift by up to 0.02 pixels, one way or the other with its fraction, and that then cancels.
  void stagger();

  int level() const { return level_; }
  /// The level's nominal pixel size, in the frame's units.
  double pixel() const { return pixel_; }
  const Lattice& lattice() const { return lattice_; }
  bool whole() const { return whole_; }
  const std::vector<Lattice>& boxes() const { return boxes_; }
  const Shape& box_shape() const { return boxes_[0].shape; }
  const std::vector<Run>& runs() const { return runs_; }
  int size() const { return int(boxes_.size() * boxes_[0].size()); }
  /// 1 for each sample that is wanted, else 0.
  const float* mask() const { return mask_.data(); }

 private:
  int level_;
  double pixel_;
  Lattice lattice_;
  bool whole_;
  std::vector<Lattice> boxes_;
  std::vector<Run> runs_;
  Buffer mask_;
};

}  // namespace congeal
