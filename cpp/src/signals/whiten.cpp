#include "signals/whiten.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "image/product.hpp"

namespace congeal::signals {
namespace {

/// Added to the variances of the past, as a share. Without it the filter would lift whatever the
/// smoothing has left of the highest frequencies.
constexpr double kPastRidge = 0.01;
/// The same for the present, so that a mixture of channels with no variance is given no weight.
constexpr double kPresentRidge = 1e-4;
/// The least variance, where a channel's range is 1: about that of interpolation.
constexpr double kLeastVariance = 1e-8;
/// Smoothed samples are far from independent. With fewer than this for each unknown, a filter in
/// time learns the trials' own noise, and holds them where they are.
constexpr double kSamplesPerUnknown = 6;
/// With this many, the ridge is as large as the variances.
constexpr double kScarce = 3;
/// Measured on EEG and on simulated noise: the growth of Filter::optimism with the unknowns for
/// each sample.
constexpr double kOptimism = 10;
/// Among more channels than this for each trial, some mixtures of mere noise have a large mean.
constexpr int kManyChannels = 2;
/// Partial sums. Their number is fixed, so that threads do not change the order of the sums.
constexpr int kChunks = 4;

/// Rows to a product: enough to outweigh its setup, and few enough to stay in cache.
constexpr int kBatchRows = 512;

/// Writes from row `top` of `out`, for each row of a span: the channels at its earlier rows, then
/// at itself.
void history(const Sheet& sheet, int order, int gap, Span rows, Eigen::MatrixXf& out, int top) {
  for (int k = 0; k <= order; ++k) {
    for (int c = 0; c < sheet.cols(); ++c) {
      std::copy_n(&sheet(rows.first - (order - k) * gap, c), rows.size(),
                  &out(top, k * sheet.cols() + c));
    }
  }
}

/// Weighted sums of the products of histories, as a lower triangle, and of their weights.
struct Moments {
  Eigen::MatrixXd products;
  double count = 0;

  void add(const Set& set, Span trials, int order, int gap, Span rows) {
    const int filled = trials.size() * rows.size(), padded = whole_blocks(filled);
    Eigen::MatrixXf past(padded, products.rows());
    past.bottomRows(padded - filled).setZero();
    for (int i = trials.first, top = 0; i < trials.last; ++i, top += rows.size()) {
      history(set.sheets[i], order, gap, rows, past, top);
      if (set.weights[i] < 1) past.middleRows(top, rows.size()) *= std::sqrt(set.weights[i]);
      for (int r = 0; r < rows.size(); ++r) {
        bool whole = true;
        for (int k = 0; k <= order; ++k) whole &= known(set.sheets[i], rows.first + r - k * gap);
        if (!whole) past.row(top + r).setZero();
        count += whole * set.weights[i];
      }
    }
    kernels::signals().add_products(traces(std::as_const(past), 0, padded), products.data());
  }
};

/// Up to `most` mixtures of the channels, in which the `mean` is largest, and larger than `chance`
/// is in any.
Eigen::MatrixXf strongest(const Sheet& mean, const Sheet& chance, int most) {
  using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>;
  const Solver axes(mean.transpose() * mean);
  const float least =
      chance.isZero(0)
          ? 0
          : Solver(chance.transpose() * chance, Eigen::EigenvaluesOnly).eigenvalues().maxCoeff();
  const int count = int((axes.eigenvalues().array() > least).count());
  return axes.eigenvectors().rightCols(std::clamp(count, 1, most));
}

}  // namespace

Sheet Filter::operator()(const Sheet& sheet) const {
  const Span rows{order * gap, int(sheet.rows())};
  Eigen::MatrixXf past = left_factor(rows.size(), weights.rows());
  history(sheet, order, gap, rows, past, 0);
  Sheet out = Sheet::Constant(sheet.rows(), weights.cols(), NAN);
  out.bottomRows(rows.size()) = product(past, weights).topRows(rows.size());
  return out;
}

Filter whitening(const Set& noise, int order, int gap, Job& job) {
  const int channels = noise.channels(), size = (order + 1) * channels;
  const Span rows{std::max(noise.window.first, order * gap), noise.window.last};
  const int batch = std::max(1, kBatchRows / rows.size());
  std::vector<Moments> chunks(kChunks, {Eigen::MatrixXd::Zero(size, size)});
  for (int first = 0; first < noise.size(); first += kChunks * batch) {
    job.parallel_for(kChunks, size / 16.0 * size * rows.size() * batch, [&](std::ptrdiff_t chunk) {
      const int from = first + int(chunk) * batch;
      const Span trials{from, std::min(from + batch, noise.size())};
      if (trials.size() > 0) chunks[chunk].add(noise, trials, order, gap, rows);
    });
  }
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(size, size);
  double count = 1;
  for (const Moments& chunk : chunks) covariance += chunk.products, count += chunk.count;
  covariance /= count;

  // The fewer the samples for each unknown, the less the fit is trusted.
  const double scarce = size * gap / count, doubt = std::pow(kScarce * scarce, 5);
  for (int k = 0; k < size; ++k) {
    const double ridge = k < size - channels ? kPastRidge : kPresentRidge;
    covariance(k, k) += (ridge + doubt) * covariance(k, k) + kLeastVariance;
  }
  // With covariance = L L', the last rows of L's inverse give what the past does not predict.
  const Eigen::MatrixXd last = Eigen::MatrixXd::Identity(size, size).rightCols(channels);
  return {order, gap, covariance.llt().matrixU().solve(last).cast<float>(),
          1 + kOptimism * scarce / (1 + doubt)};
}

Set whitened(Set set, Set placed, int order, int gap, int channels, Job& job) {
  const Span all{0, placed.rows()}, window = placed.window;
  const Sheet mean = group_means(placed, 1, all)[0];
  Sheet chance = Sheet::Zero(mean.rows(), mean.cols());
  if (set.channels() > kManyChannels * set.size()) {
    const std::vector<Sheet> halves = group_means(placed, 2, all);
    chance = (halves.front() - halves.back()) / 2;
  }
  for (Sheet& sheet : placed.sheets) centre(sheet -= mean, window);
  const double samples = double(set.size()) * window.size() / gap;
  if (samples < kSamplesPerUnknown * (order + 1) * set.channels()) order = 0;

  Filter filter = whitening(placed, order, gap, job);
  const auto response = [&](const Sheet& sheet) {
    Sheet filtered = filter(sheet).middleRows(window.first, window.size());
    centre(filtered, {0, window.size()});
    return zeroed(std::move(filtered));
  };
  filter.weights = filter.weights * strongest(response(mean), response(chance), channels);
  job.parallel_for(set.size(), double(set.rows()) * set.channels(), [&](std::ptrdiff_t i) {
    set.sheets[i] = filter(set.sheets[i]);
    centre(set.sheets[i], set.window);
  });
  set.optimism = filter.optimism;
  return set;
}

}  // namespace congeal::signals
