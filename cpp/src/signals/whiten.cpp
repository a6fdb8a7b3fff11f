#include "signals/whiten.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace congeal::signals {
namespace {

/// Added to the variances of the past, as a share. Without it the filter would lift whatever the
/// smoothing has left of the highest frequencies.
constexpr double kPastRidge = 0.01;
/// The same for the present, so that a mixture of channels with no variance is given no weight.
constexpr double kPresentRidge = 1e-4;
/// The least variance, where a channel's range is 1: about that of interpolation.
constexpr double kLeastVariance = 1e-8;
/// Partial sums. Their number is fixed, so that threads do not change the order of the sums.
constexpr int kChunks = 4;

/// Rows to a product: enough to outweigh its setup, and few enough to stay in cache.
constexpr int kBatchRows = 256;

/// Room for the left factor of `product`: whole blocks of rows, and a last column of zeros.
Eigen::MatrixXf left_factor(Eigen::Index rows, Eigen::Index cols) {
  return Eigen::MatrixXf::Zero(whole_blocks(rows), cols + 1);
}

/// a * b, as a network's layer with the weights a, on the pixels that are the columns of b.
Eigen::MatrixXf product(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b) {
  Eigen::MatrixXf out(a.rows(), b.cols());
  kernels::get().convolve({a.data(), int(b.rows()), int(a.rows()), 1, 1, false},
                          {const_cast<float*>(b.data()), 1, int(b.cols()), 0, b.rows()},
                          {out.data(), 1, int(b.cols()), 0, a.rows()});
  return out;
}

/// Writes from row `top` of `out`, for each row of a span: the channels at its earlier rows, then
/// at itself.
void history(const Sheet& sheet, int order, int gap, Span rows, Eigen::MatrixXf& out, int top) {
  for (int k = 0; k <= order; ++k) {
    out.block(top, k * sheet.cols(), rows.size(), sheet.cols()) =
        sheet.middleRows(rows.first - (order - k) * gap, rows.size());
  }
}

/// Weighted sums of the products of histories, and of their weights.
struct Moments {
  Eigen::MatrixXd products;
  double count = 0;

  void add(const Set& set, Span trials, int order, int gap, Span rows) {
    const auto size = products.rows();
    Eigen::MatrixXf past(trials.size() * rows.size(), size);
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
    Eigen::MatrixXf turned = left_factor(size, past.rows());
    turned.topLeftCorner(size, past.rows()) = past.transpose();
    products += product(turned, past).topRows(size).cast<double>();
  }
};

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
  const double scarce = size * gap / count;
  for (int k = 0; k < size; ++k) {
    const double ridge = k < size - channels ? kPastRidge : kPresentRidge;
    covariance(k, k) += (ridge + scarce * scarce * scarce) * covariance(k, k) + kLeastVariance;
  }
  // With covariance = L L', the last rows of L's inverse give what the past does not predict.
  const Eigen::MatrixXd last = Eigen::MatrixXd::Identity(size, size).rightCols(channels);
  return {order, gap, covariance.llt().matrixU().solve(last).cast<float>()};
}

Filter strongest(Filter filter, const Sheet& mean, int most) {
  const Sheet known = zeroed(mean);
  const Eigen::MatrixXf products = known.transpose() * known;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> axes(products);
  const Eigen::MatrixXf kept = axes.eigenvectors().rightCols(std::min<int>(most, mean.cols()));
  filter.weights = filter.weights * kept;
  return filter;
}

}  // namespace congeal::signals
