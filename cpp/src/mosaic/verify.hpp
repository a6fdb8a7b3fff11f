// Telling true links from those that chance or a repeated pattern makes.
#pragma once

#include "mosaic/propose.hpp"

namespace congeal::mosaics {

/// With less evidence, a link is not worth a try.
constexpr double kToTry = 4;
/// Two estimates of a place agree if they lie within this many pixels.
constexpr double kSamePlace = 1.5;

/// The best of the guesses, measured. It has no ties if none is good, or if several are and the
/// `positions`, which may be empty, favour none.
Link verify(const Sheets& sheets, const std::vector<Point>& positions, const Proposal& proposal,
            Model model);

/// What the links of a set of tiles are like. Most are true, and then only noise is left of the
/// images' difference. Things that merely look alike leave more.
class Norm {
 public:
  void add(const Sheets& sheets, const Link& link);

  /// Whether it leaves somewhat more than noise, or overlaps far more than others do.
  bool is_doubtful(const Sheets& sheets, const Link& link) const;
  /// Whether it leaves far more, as a tile out of focus may.
  bool is_poor(const Link& link) const;
  /// Whether there is detail, and the images disagree on it.
  bool is_mismatch(const Link& link) const;

 private:
  std::vector<double> misfits_, areas_;
  double misfit_ = 0, area_ = 0;
};

}  // namespace congeal::mosaics
