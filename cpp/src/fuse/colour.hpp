#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// An orthonormal mixture of channels that gathers the detail they share into one, which leaves
/// mostly noise in the others. Channels that show different things, as stains do, are not mixed.
class ChannelBasis {
 public:
  /// Mixes the means, which must have no missing pixel, and their noise.
  explicit ChannelBasis(std::vector<Merged>& channels);
  /// Unmixes the means.
  void restore(std::vector<Merged>& channels) const;
  bool mixes() const { return basis_.size() > 0; }

 private:
  Eigen::MatrixXf basis_;
};

}  // namespace congeal
