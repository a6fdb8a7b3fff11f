#include "fuse/colour.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

constexpr std::ptrdiff_t kSamples = 1 << 13, kLag = 3, kChunk = 1 << 10;
// Channels are mixed if each one's detail correlates this well with some other's.
constexpr double kLeastCorrelation = 0.6;

// Replaces each image by a row of `matrix` times them all.
void mix(const Eigen::MatrixXf& matrix, const std::vector<float*>& images, std::ptrdiff_t size) {
  Eigen::ArrayXXf old(kChunk, images.size());
  for (std::ptrdiff_t at = 0; at < size; at += kChunk) {
    const auto part = [&](std::size_t c) {
      return Eigen::ArrayXf::Map(images[c] + at, std::min(kChunk, size - at));
    };
    for (std::size_t c = 0; c < images.size(); ++c) old.col(c).head(part(c).size()) = part(c);
    for (std::size_t c = 0; c < images.size(); ++c) {
      part(c) = 0;
      for (std::size_t k = 0; k < images.size(); ++k)
        part(c) += matrix(c, k) * old.col(k).head(part(c).size());
    }
  }
}

template <class Pick>
std::vector<float*> each(std::vector<Merged>& channels, Pick pick) {
  std::vector<float*> images;
  for (Merged& channel : channels) images.push_back(pick(channel).channel(0));
  return images;
}

Image& mean_of(Merged& channel) { return channel.mean; }

// The sums of products, between channels, of differences kLag pixels apart.
Eigen::MatrixXd detail_products(const std::vector<float*>& images, std::ptrdiff_t size) {
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(images.size(), images.size());
  Eigen::VectorXd steps(images.size());
  for (std::ptrdiff_t p = kLag, step = size / kSamples | 1; p < size; p += step) {
    for (std::size_t c = 0; c < images.size(); ++c) steps[c] = images[c][p] - images[c][p - kLag];
    sums.noalias() += steps * steps.transpose();
  }
  return sums;
}

}  // namespace

ChannelBasis::ChannelBasis(std::vector<Merged>& channels) {
  const auto count = Eigen::Index(channels.size());
  const std::size_t repeats = channels[0].noise.size();
  const auto alike = [&](const Merged& channel) { return channel.noise.size() == repeats; };
  if (count == 1 || !std::all_of(channels.begin(), channels.end(), alike)) return;
  const std::ptrdiff_t size = channels[0].mean.size();
  const auto noise_images = [&](std::size_t k) {
    return each(channels, [k](Merged& channel) -> Image& { return channel.noise[k]; });
  };
  Eigen::MatrixXd noise = Eigen::MatrixXd::Zero(count, count);
  for (std::size_t k = 0; k < repeats; ++k) noise += detail_products(noise_images(k), size);
  const Eigen::MatrixXd signal = detail_products(each(channels, mean_of), size) - noise;

  // A channel with no noise, such as alpha, or with none of the others' detail keeps to itself.
  std::vector<Eigen::Index> related;
  const auto tied = [&](Eigen::Index a, Eigen::Index b) {
    return noise(a, a) > 0 && noise(b, b) > 0 && std::min(signal(a, a), signal(b, b)) > 0 &&
           std::abs(signal(a, b)) > kLeastCorrelation * std::sqrt(signal(a, a) * signal(b, b));
  };
  for (Eigen::Index a = 0; a < count; ++a) {
    bool found = false;
    for (Eigen::Index b = 0; b < count; ++b) found |= a != b && tied(a, b);
    if (found) related.push_back(a);
  }
  if (related.empty()) return;

  // The principal axes of the detail, with each channel in units of its noise.
  const Eigen::VectorXd unit =
      Eigen::VectorXd(noise.diagonal()(related)).cwiseSqrt().normalized().cwiseInverse();
  const Eigen::MatrixXd scaled =
      unit.asDiagonal() * Eigen::MatrixXd(signal(related, related)) * unit.asDiagonal();
  const Eigen::MatrixXd axes =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(scaled).eigenvectors();
  Eigen::MatrixXd forward = Eigen::MatrixXd::Identity(count, count), back = forward;
  forward(related, related) = axes.transpose() * unit.asDiagonal();
  back(related, related) = unit.cwiseInverse().asDiagonal() * axes;
  basis_ = back.cast<float>();
  mix(forward.cast<float>(), each(channels, mean_of), size);
  for (std::size_t k = 0; k < repeats; ++k) mix(forward.cast<float>(), noise_images(k), size);
}

void ChannelBasis::restore(std::vector<Merged>& channels) const {
  if (mixes()) mix(basis_, each(channels, mean_of), channels[0].mean.size());
}

}  // namespace congeal
