#pragma once

#include "landmarks/bases.hpp"

namespace congeal::points::landmarks {

/// A pose from nearby points holds only near them. This grows such poses outwards from one source
/// point: its neighbours vote, the pose is fitted to those that find a partner, and so on, until
/// the votes are no more than chance would give or the whole source has been reached.
class Growth {
 public:
  Growth(const Problem& problem, int anchor, double slack);

  /// The polished match, unless the pose fails early or cannot come near `fewest` pairs.
  std::optional<Match> from(Matrix pose, int fewest, Meter& meter);

 private:
  bool beats_chance(int votes, int voters, double needed) const;

  const Problem& problem_;
  int anchor_;
  double reach_, chance_;
  std::vector<int> around_;  ///< The source points nearest to the anchor, found when needed.
};

}  // namespace congeal::points::landmarks
