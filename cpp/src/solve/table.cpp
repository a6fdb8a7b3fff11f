#include "solve/table.hpp"

#include <cmath>

namespace congeal {
namespace {

Eigen::AlignedBox3d extent_of(const std::vector<Lattice>& boxes) {
  Eigen::AlignedBox3d extent;
  for (const Lattice& box : boxes) {
    extent.extend(map_point(box.frame_from_index, Point::Zero()));
    extent.extend(map_point(box.frame_from_index, to_point(box.shape) - Point::Ones()));
  }
  return extent;
}

// p' metric p is the mean squared displacement of the points that lie a share of the way from the
// middle of `extent` to its corners, as an image at `pose` has them.
Hessian metric_at(const Eigen::AlignedBox3d& extent, double share, const Matrix& pose,
                  const Family& family, double pixel) {
  Hessian metric = Hessian::Zero(family.size(), family.size());
  for (int i = 0; i < 8; ++i) {
    const Point side(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1);
    const Point p = extent.center() + extent.sizes().cwiseProduct(side) * share / 2;
    const Eigen::Vector4d seen = pose * p.homogeneous();
    Eigen::Matrix<double, 3, Eigen::Dynamic, 0, 3, kMostParameters> flow(3, family.size());
    for (int k = 0; k < family.size(); ++k) {
      const Eigen::Vector4d moved = pose * (family.generators()[k] * p.homogeneous());
      flow.col(k) = (moved.head<3>() - moved[3] * seen.hnormalized()) / (seen[3] * pixel);
    }
    metric += flow.transpose().lazyProduct(flow) / 8;
  }
  return metric;
}

// By Gauss's two-point rule along each axis, which is exact for affine flows.
Hessian displacement_metric(const Samples& samples, const Family& family) {
  Hessian metric = metric_at(extent_of(samples.boxes()), 1 / std::sqrt(3), Matrix::Identity(),
                             family, samples.pixel());
  metric.diagonal().array() += 1e-9 * metric.trace();  // A lattice may be one pixel thick.
  return metric;
}

}  // namespace

Table::Table(const Samples& where, const Family& model, int channel_count, Loss residual_loss)
    : samples(where),
      family(model),
      channels(channel_count),
      loss(residual_loss),
      mean(start(channels)),
      weight(start(channels)),
      count(start(channels)),
      energy(start(channels)),
      mass(channels),
      tone_covariance(channels),
      coupling(channels),
      metric(displacement_metric(samples, family)),
      prior(Parameters::Constant(family.size(), HUGE_VAL)),
      drift(Parameters::Zero(family.size())),
      // Columns a multiple of 4 kB apart would compete for the same cache sets.
      column_stride_((samples.size() / kernels::kBlock | 1) * kernels::kBlock),
      columns_(column_stride_ * (family.size() + 2) * channels) {
  for (const Lattice& box : samples.boxes()) {
    const Matrix index_from_frame = box.frame_from_index.inverse();
    for (const Matrix& generator : family.generators()) {
      box_generators_.push_back(
          (index_from_frame * generator * box.frame_from_index).cast<float>());
    }
  }
}

kernels::Columns Table::columns(int channel, int first) const {
  const int width = family.size() + 2;
  return {columns_.data() + column_stride_ * width * channel + first, column_stride_, width};
}

void Table::differentiate(Job& job) {
  using Gram = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kernels::kMostColumns,
                             kernels::kMostColumns>;
  const auto& kernel = kernels::get();
  const int n = family.size(), runs = int(samples.runs().size());
  std::vector<Gram> grams(runs * channels, Gram(n + 2, n + 2));
  std::vector<double> informations(grams.size());
  job.parallel_for(runs * channels, 4.0 * samples.runs()[0].size, [&](std::ptrdiff_t i) {
    const int channel = int(i / runs);
    const Samples::Run& run = samples.runs()[i % runs];
    const int first = run.box * int(volume(samples.box_shape()));
    const std::ptrdiff_t box = start(channel) + first, at = start(channel) + run.start;
    kernel.steepest_descent(&mean[box], samples.box_shape().data(), run.first_row, run.last_row,
                            box_generators_[run.box * n].data(), columns(channel, first),
                            &energy[box], &weight[box]);
    kernel.gram(columns(channel, run.start), &weight[at], run.size, grams[i].data());
    using Floats = Eigen::Map<Eigen::VectorXf>;
    informations[i] = Floats(&weight[at], run.size).dot(Floats(&energy[at], run.size));
  });

  hessian.setZero(n, n);
  information = 0;
  for (int c = 0; c < channels; ++c) {
    Gram gram = Gram::Zero(n + 2, n + 2);
    for (int i = c * runs; i < (c + 1) * runs; ++i)
      gram += grams[i], information += informations[i];
    const Eigen::Matrix2d tone = gram.bottomRightCorner<2, 2>();
    mass[c] = tone(1, 1);
    const bool solvable = loss.fit_tone && tone.determinant() > 1e-5 * tone(0, 0) * tone(1, 1);
    tone_covariance[c] = solvable ? tone.inverse().eval() : Eigen::Matrix2d::Zero();
    coupling[c] = gram.topRightCorner(n, 2).lazyProduct(tone_covariance[c]);
    hessian += gram.topLeftCorner(n, n) - coupling[c].lazyProduct(gram.bottomLeftCorner(2, n));
  }
}

void Table::assign(const Patches& features, Job& job) {
  features.sample(samples, Matrix::Identity(), mean.data());
  for (int c = 0; c < channels; ++c) std::copy_n(samples.mask(), samples.size(), &weight[start(c)]);
  differentiate(job);
}

double Table::displacement(const Hessian& covariance) const {
  return std::sqrt(metric.cwiseProduct(covariance).sum());
}

double Table::corner_displacement(const Hessian& covariance, const Matrix& pose) const {
  const Hessian corners =
      metric_at(extent_of({samples.lattice()}), 1, pose, family, samples.pixel());
  return std::sqrt(corners.cwiseProduct(covariance).sum());
}

Buffer Table::information_map() const {
  Buffer map(samples.size(), 0);
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < samples.size(); ++i) map[i] += weight[start(c) + i] * energy[start(c) + i];
  }
  return map;
}

}  // namespace congeal
