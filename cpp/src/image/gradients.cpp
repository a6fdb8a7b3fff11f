#include "image/gradients.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "image/values.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

// Edges weaker than this share of the image's mean energy count as flat.
constexpr float kFlatShare = 0.3f;
// Clusters are this many times as wide as their members are spread, so that poses change them
// smoothly.
constexpr double kSoftness = 3;
constexpr int kLearnedFrom = 1 << 11, kRounds = 6;

kernels::Channels channels_of(const Image& image) {
  return {const_cast<float*>(image.channel(0)), image.channels, image.lattice.size()};
}

float energy_floor(const Image& cells) {
  float sum = 0, count = 0;
  for (std::ptrdiff_t i = 0; i < cells.size(); i += 7) {
    if (!std::isnan(cells.pixels[i])) sum += cells.pixels[i], count += 1;
  }
  return kFlatShare * cells.channels * sum / std::max(count, 1.0f) + 1e-20f;
}

}  // namespace

Image edge_energies(const Image& image) {
  constexpr float kHalf = 0.70710678f;
  static constexpr float kInPlane[] = {0, 0, 1,  0, kHalf,  kHalf,  0, 1,  0, 0, kHalf,  -kHalf,
                                       0, 0, -1, 0, -kHalf, -kHalf, 0, -1, 0, 0, -kHalf, kHalf};
  static constexpr float kInVolume[] = {0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, -1, 0, -1, 0, -1, 0, 0};
  const bool flat = image.lattice.shape[0] == 1;
  Image sum, one;
  for (int c = 0; c < image.channels; ++c) {
    Image& out = c ? one : sum;
    out = Image(image.lattice, flat ? 8 : 6, image.has_missing);
    kernels::features().orient(image.channel(c), image.lattice.shape.data(),
                               flat ? kInPlane : kInVolume, channels_of(out));
    if (c) values(sum) += values(one);
  }
  return sum;
}

Image orientations(const Image& image) {
  Image cells = edge_energies(image);
  kernels::features().share_out(channels_of(cells), energy_floor(cells), false);
  return cells;
}

// The cells are the corners of each square of pixels, so a descriptor lies between those.
Image dense_descriptors(const Image& image) {
  const Image cells = edge_energies(image);
  const Shape& shape = cells.lattice.shape;
  Box box{{}, shape};
  Point middle = Point::Zero();
  for (int a = 0; a < 3; ++a) {
    if (shape[a] > 1) box.shape[a] -= 1, middle[a] = 0.5;
  }
  const int corners = image.lattice.shape[0] > 1 ? 8 : 4;
  Image out({box.shape, cells.lattice.frame_from_index * translation(middle)},
            corners * cells.channels, cells.has_missing);
  const std::ptrdiff_t strides[] = {box.shape[1] * box.shape[2], box.shape[2], 1};
  for (int k = 0; k < out.channels; ++k) {
    for (int a = 0; a < 3; ++a)
      box.corner[a] = (k / cells.channels >> (2 - a) & 1) * (shape[a] - box.shape[a]);
    kernels::get().copy(channel_of(cells.view(), k % cells.channels, box), out.channel(k), strides);
  }
  kernels::features().share_out(channels_of(out), corners * energy_floor(cells), true);
  return out;
}

Codebook Codebook::learn(const std::vector<Image>& descriptors, int clusters) {
  const int dims = descriptors[0].channels;
  Image chosen({{1, 1, kLearnedFrom}, Matrix::Identity()}, dims, false);
  auto points = Eigen::MatrixXf::Map(chosen.channel(0), kLearnedFrom, dims);
  Random random(0);
  for (int i = 0, tries = 0; i < kLearnedFrom; ++tries) {
    const Image& from = descriptors[tries % descriptors.size()];
    const int pixel = random.below(int(from.lattice.size()));
    for (int d = 0; d < dims; ++d) points(i, d) = from.channel(d)[pixel];
    if (tries > 10 * kLearnedFrom && points.row(i).hasNaN()) points.row(i).setZero();
    i += !points.row(i).hasNaN();
  }

  Codebook book{std::vector<float>(std::size_t(clusters) * dims), 1e4f};
  auto centres = Eigen::MatrixXf::Map(book.centres.data(), dims, clusters);
  centres = points.topRows(clusters).transpose();
  double spread = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Image shares = book.posteriors(chosen);
    Eigen::MatrixXf sums = 1e-3f * centres;  // An empty cluster stays where it is.
    Eigen::VectorXf counts = Eigen::VectorXf::Constant(clusters, 1e-3f);
    for (int k = 0; k < clusters; ++k) {
      for (int i = 0; i < kLearnedFrom; ++i) {
        if (shares.channel(k)[i] > 0.5f) sums.col(k) += points.row(i).transpose(), counts[k] += 1;
      }
    }
    centres = sums * counts.cwiseInverse().asDiagonal();
    spread = points.squaredNorm() - centres.colwise().squaredNorm().dot(counts);
  }
  book.sharpness = float(1 / (kSoftness * std::max(spread / kLearnedFrom / dims, 1e-4)));
  return book;
}

Image Codebook::posteriors(const Image& descriptors) const {
  Image out(descriptors.lattice, int(centres.size()) / descriptors.channels,
            descriptors.has_missing);
  kernels::features().assign(channels_of(descriptors), {centres.data(), out.channels, sharpness},
                             out.channel(0));
  return out;
}

}  // namespace congeal
