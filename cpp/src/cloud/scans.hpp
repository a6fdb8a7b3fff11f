#pragma once

#include "cloud/hypotheses.hpp"

namespace congeal::points {

/// Two sets, taken as scans: thinned, searched at each guess of the scale, and polished.
class Scans {
 public:
  Scans(const PointsView& source, const PointsView& target, const RegisterOptions& options,
        Job& job, const Deadline& deadline);

  Pairing pair() const { return {clouds_.first, clouds_.second, options_.model}; }
  /// Whether they are more likely scans than landmarks, such as a chain of atoms.
  bool likely() const;
  bool merged() const { return clouds_.first.merged; }

  Registration best();
  std::vector<Registration> instances(int count);

 private:
  std::vector<double> scales() const;
  std::pair<Cloud, Cloud> thinned(double scale) const;
  void use(double scale);
  Registration polished(const Hypothesis& found) const;

  Scan source_, target_;
  Survey surveys_[2];
  RegisterOptions options_;
  Job& job_;
  const Deadline& deadline_;
  double scale_;
  std::pair<Cloud, Cloud> clouds_;
};

}  // namespace congeal::points
