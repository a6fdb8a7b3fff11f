#pragma once

#include "core/parallel.hpp"
#include "geometry/family.hpp"
#include "solve/patches.hpp"

namespace congeal {

/// How an image's residual from the template is weighed.
struct Loss {
  bool fit_tone = false;  ///< Allow each channel a gain and an offset.
  /// Degrees of freedom of a Student's t density: the fewer, the less large residuals count.
  double tail = HUGE_VAL;
  /// About this many neighbouring residuals count as one, against the prior.
  double redundancy = 1;
};

/// All that an image needs to take a step towards a template. The Jacobian is the template's own
/// (inverse compositional), so one Hessian serves every image.
struct Table {
  using Coupling = Eigen::Matrix<double, Eigen::Dynamic, 2, 0, kMostParameters, 2>;

  const Samples& samples;
  const Family& family;
  const int channels;
  const Loss loss;

  /// Arrays over the samples: the template, the precision of each sample, and the number of images
  /// behind it. The caller fills these, then calls differentiate().
  Buffer mean, weight, count;

  /// The squared gradient of the mean, and its weighted sum.
  Buffer energy;
  double information = 0;
  /// Columns' weight columns, with the tones eliminated.
  Hessian hessian;
  /// Each channel's sum of weights.
  std::vector<double> mass;
  /// For each channel, the inverse Hessian of (gain, offset), and how the gradient follows theirs.
  std::vector<Eigen::Matrix2d> tone_covariance;
  std::vector<Coupling> coupling;
  /// p' metric p is the mean squared displacement under parameters p, in this level's pixels.
  Hessian metric;
  /// The variance of a Gaussian prior on each of a pose's deviations from the identity.
  Parameters prior;
  /// The part of every step that is left out because it only moves the set as a whole.
  Parameters drift;

  Table(const Samples& where, const Family& model, int channel_count, Loss residual_loss);
  void differentiate(Job& job);
  /// Makes one image, as it lies, the template, and differentiates it.
  void assign(const Patches& features, Job& job);

  /// Where a channel starts in an array over the samples.
  std::ptrdiff_t start(int channel) const { return std::ptrdiff_t{channel} * samples.size(); }
  /// The Jacobian, then the mean, then ones, from sample `first` of a channel on.
  kernels::Columns columns(int channel, int first) const;
  /// The RMS displacement, in the level's pixels, under parameters with this covariance: of the
  /// samples, and of the corners of their lattice as an image at `pose` has them.
  double displacement(const Hessian& covariance) const;
  double corner_displacement(const Hessian& covariance, const Matrix& pose) const;
  /// Each sample's share of `information`, all channels together.
  Buffer information_map() const;

 private:
  std::ptrdiff_t column_stride_;
  mutable Buffer columns_;
  std::vector<Eigen::Matrix<float, 4, 4, Eigen::RowMajor>> box_generators_;
};

}  // namespace congeal
