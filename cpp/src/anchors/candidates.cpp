// A place is distinct if the mean changes around it in every direction, and reliable if the stacks
// there are narrow. The merit is the structure tensor's least eigenvalue over the stacks' variance,
// which is the precision of a match along its worst direction.
#include "anchors/candidates.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "image/values.hpp"

namespace congeal {
namespace {

// Local contrast has a variance near 1. This keeps the merit finite where the images are the same.
constexpr float kLeastVariance = 0.02f;

// The stacks' mean and variance. A missing pixel counts as one with no contrast.
std::pair<Image, Image> moments(const std::vector<Image>& images) {
  const Lattice& lattice = images[0].lattice;
  Image means(lattice, 1, false), variances(lattice, 1, false);
  auto mean = values(means), variance = values(variances);
  mean = 0, variance = 0;
  for (const Image& image : images) {
    for (std::ptrdiff_t i = 0; i < lattice.size(); ++i) {
      const float value = std::isnan(image.pixels[i]) ? 0 : image.pixels[i];
      mean[i] += value, variance[i] += value * value;
    }
  }
  mean /= float(images.size());
  variance = variance / float(images.size()) - mean.square();
  return {std::move(means), std::move(variances)};
}

// The products of the gradients along two axes. Those at the lattice's faces wrap round, and no
// window reaches them.
Image gradient_product(const Image& image, std::ptrdiff_t step, std::ptrdiff_t other_step) {
  Image product(image.lattice, 1, false);
  values(product).setZero();
  const float* v = image.channel(0);
  const std::ptrdiff_t rim = std::max(step, other_step);
  for (std::ptrdiff_t i = rim; i < image.size() - rim; ++i) {
    product.pixels[i] = (v[i + step] - v[i - step]) * (v[i + other_step] - v[i - other_step]);
  }
  return product;
}

template <int Dims>
Buffer merits(const std::vector<Image>& images, const Image& allowed, int side, Job& job) {
  const Shape& shape = allowed.lattice.shape;
  const std::ptrdiff_t steps[] = {1, shape[2], shape[1] * shape[2]};
  const double sigma = 0.22 * side;  // That of a ball as wide as the window.
  const std::pair<Image, Image> stacks = moments(images);
  const Image variance = blur(stacks.second, sigma);
  Image tensor[Dims][Dims];
  job.parallel_for(Dims * Dims, double(allowed.size()), [&](std::ptrdiff_t k) {
    const auto a = k / Dims, b = k % Dims;
    if (b <= a) tensor[a][b] = blur(gradient_product(stacks.first, steps[a], steps[b]), sigma);
  });

  Buffer merit(allowed.size(), 0);
  job.parallel_for(shape[0] * shape[1], 20.0 * shape[2], [&](std::ptrdiff_t row) {
    using Tensor = Eigen::Matrix<double, Dims, Dims>;
    for (std::ptrdiff_t i = row * shape[2]; i < (row + 1) * shape[2]; ++i) {
      if (!(allowed.pixels[i] > 0.5f)) continue;
      Tensor local;
      for (int a = 0; a < Dims; ++a) {
        for (int b = 0; b <= a; ++b) local(a, b) = local(b, a) = tensor[a][b].pixels[i];
      }
      Eigen::SelfAdjointEigenSolver<Tensor> solver;
      const double least = solver.computeDirect(local, Eigen::EigenvaluesOnly).eigenvalues()[0];
      merit[i] = float(least / (variance.pixels[i] + kLeastVariance));
    }
  });
  return merit;
}

}  // namespace

std::vector<Point> candidates(const std::vector<Image>& images, const Image& allowed, int side,
                              std::size_t count, Job& job) {
  const Shape& shape = allowed.lattice.shape;
  const bool flat = shape[0] == 1;
  const Buffer merit =
      flat ? merits<2>(images, allowed, side, job) : merits<3>(images, allowed, side, job);

  // The whole window and its rim must lie on the lattice.
  const int rim = side / 2 + 1, z_rim = flat ? 0 : rim, plane = shape[1] * shape[2];
  std::vector<std::pair<float, Point>> peaks;
  for (int z = z_rim; z < shape[0] - z_rim; ++z) {
    for (int y = rim; y < shape[1] - rim; ++y) {
      for (int x = rim; x < shape[2] - rim; ++x) {
        const float* at = merit.data() + z * plane + y * shape[2] + x;
        const auto tops = [at](int step) { return *at >= std::max(at[-step], at[step]); };
        if (*at > 0 && tops(1) && tops(shape[2]) && (flat || tops(plane)))
          peaks.emplace_back(*at, Point(z, y, x));
      }
    }
  }
  std::stable_sort(peaks.begin(), peaks.end(), [](auto& a, auto& b) { return a.first > b.first; });

  std::vector<Point> chosen;
  for (const auto& peak : peaks) {
    const auto crowds = [&](const Point& other) { return (other - peak.second).norm() < side; };
    if (std::none_of(chosen.begin(), chosen.end(), crowds)) chosen.push_back(peak.second);
    if (chosen.size() == count) break;
  }
  return chosen;
}

}  // namespace congeal
