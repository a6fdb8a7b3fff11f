#pragma once

#include <vector>

#include "sensor/reel.hpp"
#include "sensor/track.hpp"

namespace congeal {

/// Indices of frames.
using Group = std::vector<std::size_t>;

/// How hard to look.
struct Effort {
  /// Of a window.
  int side;
  /// What a track must have, and how surely its layer must be spread.
  double evidence, spread;
  bool thorough;
};

/// What moves in a film.
struct Sighting {
  Track track;
  /// Where it was measured.
  int level = 0;
  /// The frames that show it.
  Group members;

  Matrix shift(std::size_t from, std::size_t to) const;
};

/// A few frames in grey, without their spikes, at pixel sizes that double.
struct Film {
  std::vector<std::vector<Image>> levels;
  /// Whether they share enough spikes, or stripes, to matter.
  bool hot = false;

  Film(const Reel& reel, const Group& group);
  /// Of sheets that have no spikes.
  explicit Film(std::vector<Image> sheets);

  Sighting sight(const Effort& effort) const;
  /// Whether fixed detail would hold back a fit to what was seen.
  bool is_marked(const Sighting& seen, int side) const;
  /// Whether the broadest features match far better at rest than under its shift.
  bool is_shaded(const Sighting& seen) const;

 private:
  void add_levels();
};

}  // namespace congeal
