#pragma once

#include "solve/table.hpp"

namespace congeal {

/// One image's Gauss-Newton steps towards a table, and what it learns from one step to the next.
class Descent {
 public:
  Descent() = default;
  /// One that moves only along the first `free` generators, and so within a smaller model.
  explicit Descent(int free) : free_(free) {}

  /// Forgets the steps so far, as for a new Hessian, and keeps what is known of the residuals.
  void restart() { boost_ = 1, last_step_.resize(0); }

  /// Finds the Gauss-Newton step of an image whose features at the table's samples are `values`,
  /// and whose pose has the given deviation.
  const Parameters& aim(const Table& table, const float* values, const Parameters& deviation);
  /// The move to take after aim(): the new pose is pose * move.
  Matrix move(const Table& table);

  /// The covariance that noise alone would give the image's pose. `covariance` is the inverse of
  /// the Hessian without the template's own noise.
  Hessian scatter(const Table& table, const float* values, const Hessian& covariance) const;

  /// The RMS displacement, in the level's pixels, that the last step asked for.
  double pull() const { return pull_; }
  /// The image's contrast over the template's, if they match at all.
  double gain() const;
  /// Folds the gains and offsets that the steps have found into the tones that made the values.
  void adopt_into(std::vector<Tone>& tones) const;

 private:
  /// The image is about gain * template + offset.
  struct Match {
    float gain = 1, offset = 0;
  };
  struct Projection {
    Parameters gradient;
    Eigen::Vector2d tone = Eigen::Vector2d::Zero();
    double information = 0, misfit = 0;
  };
  Projection project(const Table& table, const float* values, int channel, int first,
                     int size) const;

  int free_ = kMostParameters;
  std::vector<Match> matches_;
  /// The variance of the weighted residuals, where the template has detail.
  double misfit_ = 1;
  double pull_ = 0, boost_ = 1;
  Parameters newton_, last_newton_, last_step_;
};

}  // namespace congeal
