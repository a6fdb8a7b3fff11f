// The distribution of log intensities in each stack.
#pragma once

#include <vector>

#include "bias/probes.hpp"

namespace congeal {

/// Each probe is spread over four bins by a cubic B-spline, so the entropy is smooth in the fields.
class Histograms {
 public:
  Histograms(int stacks, double bin_width);

  void clear() { bins_.setZero(); }
  /// Adds an item's probes, less its log field at each.
  void add(const std::vector<Probe>& probes, const Eigen::ArrayXf& field);
  /// Turns the sums into log densities, for `score`.
  void close();
  /// Returns an item's share of the entropy, up to a constant, and replaces its field by the
  /// derivative of the whole entropy with respect to it.
  double score(const std::vector<Probe>& probes, Eigen::ArrayXf& field) const;

 private:
  /// The first of a probe's bins, and how far it lies from the second to the third.
  struct Place {
    Eigen::Index bin;
    float part;
    bool in_range;
  };
  Place locate(const Probe& probe, float field) const;

  float per_unit_;
  int length_;
  Eigen::ArrayXf bins_;
};

}  // namespace congeal
