#pragma once

#include "joint/jury.hpp"

namespace congeal {

/// A search for better poses that needs only scores. All the items try the same parameter at once,
/// each with a step of its own, which grows while it succeeds and shrinks when it fails.
class Climb {
 public:
  /// `pixels` is how far a unit of each parameter moves an item. No step is longer than `longest`
  /// pixels.
  Climb(Shard& shard, const Family& family, const Parameters& pixels, double longest);

  /// Tries each parameter both ways, and fixes the gauge. `scores` are those at the present poses.
  void round(Jury& jury, std::vector<double> scores);

  std::vector<Matrix> poses() const;
  /// Whether every item's steps have become too short to matter.
  bool settled() const;
  /// What the search has against an item's pose, if anything.
  Status status(std::size_t item) const;

 private:
  struct Climber {
    /// For each parameter, in pixels, with the sign of the last move.
    Parameters steps;
    /// Whether any move has changed its score.
    bool felt = false;
  };
  void try_parameter(int k, Jury& jury, std::vector<double>& scores);

  Shard& shard_;
  const Family& family_;
  Parameters pixels_;
  double longest_;
  std::vector<Climber> climbers_;
};

}  // namespace congeal
