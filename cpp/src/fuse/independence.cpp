// The energy of US patent 7,508,968, with n_i = I_i - S and Sbar the mean of the nearest pixels:
//
//   sum_i w_i n_i^2 + smoothness (S - Sbar)^2 + independence sum_(i<j) cov(n_i, n_j)^2.
//
// The mean covariance in a window is the power of (mean - S) less what noise alone would put there.
// The third term therefore acts as a weight a on the data that varies from place to place, and
// S = (a mean + Sbar) / (1 + a). Steps in log a are stable, where gradient steps in S are not.
// Beyond the patent, Sbar favours the axes along which S changes least, which spares its edges.
#include "fuse/independence.hpp"

#include "image/filter.hpp"
#include "kernels/fusion_kernels.hpp"

namespace congeal {
namespace {

// Within 0.04 dB of a hundred rounds.
constexpr int kRounds = 8, kSweeps = 4;
constexpr float kStep = 2, kLeastWeight = 0.01f, kMostWeight = 50;

// Slopes with less power than this share of the noise that is removed count as none.
constexpr float kLeastSlope = 0.003f;

using Images = std::vector<Image>;

// For each axis from the last, how far a neighbour there draws a pixel from the data.
Images pulls_of(const Images& shares, const Eigen::ArrayXf& log_a) {
  const Eigen::ArrayXf pull = 0.5f / (1 + log_a.exp());
  Images pulls;
  for (const Image& share : shares) pulls.push_back(image_of(share.lattice, values(share) * pull));
  return pulls;
}

// Gives each axis a share of Sbar in inverse proportion to the power of the slopes along it, or as
// near to that, from equal shares, as `freedom` allows.
void share_out(const Image& smooth, const Eigen::ArrayXf& noise, double sigma, float freedom,
               Images& shares) {
  Eigen::ArrayXf total = Eigen::ArrayXf::Zero(smooth.size());
  for (std::size_t k = 0; k < shares.size(); ++k) {
    Image power = slopes(smooth, 2 - int(k));
    values(power) = values(power).square();
    values(shares[k]) = 1 / (kLeastSlope + values(blur(power, sigma)) / noise);
    total += values(shares[k]);
  }
  for (Image& share : shares)
    values(share) = freedom * values(share) / total + (1 - freedom) / float(shares.size());
}

// Red-black sweeps of `smooth` towards the minimum for `data` under these pulls. A strip of rows
// goes through them all while it is in the cache, with the rows around that they draw on.
void relax(Image& smooth, const Image& data, const Images& pulls, Job& job) {
  constexpr int kHalves = 2 * kSweeps, kStrip = 64;
  const Shape& shape = data.lattice.shape;
  const std::ptrdiff_t cols = shape[2], area = shape[1] * cols;
  Image relaxed(data.lattice, 1, false);
  job.parallel_for((shape[1] + kStrip - 1) / kStrip, double(kStrip) * shape[0] * cols,
                   [&](auto strip) {
                     const int top = int(strip) * kStrip;
                     const std::ptrdiff_t slab = (kStrip + 2 * kHalves) * cols;
                     Buffer turns[] = {Buffer(shape[0] * slab), Buffer(shape[0] * slab)};
                     const auto row = [&](int half, int z, int y) {
                       z = std::clamp(z, 0, shape[0] - 1), y = std::clamp(y, 0, shape[1] - 1);
                       if (half % kHalves)
                         return &turns[half % 2][z * slab + (y - top + kHalves) * cols];
                       return (half ? relaxed : smooth).channel(0) + z * area + y * cols;
                     };
                     for (int half = 0; half < kHalves; ++half) {
                       const int halo = kHalves - 1 - half;
                       for (int z = 0; z < shape[0]; ++z) {
                         for (int y = std::max(top - halo, 0);
                              y < std::min(top + kStrip + halo, shape[1]); ++y) {
                           const std::ptrdiff_t at = z * area + y * cols;
                           kernels::Stencil stencil{row(half, z, y),
                                                    {row(half, z, y - 1), row(half, z, y + 1),
                                                     row(half, z - 1, y), row(half, z + 1, y)},
                                                    {},
                                                    int(pulls.size())};
                           for (int a = 0; a < stencil.axes; ++a)
                             stencil.pulls[a] = pulls[a].channel(0) + at;
                           kernels::fusion().relax(stencil, data.channel(0) + at, shape[2],
                                                   (z + y + half) % 2, row(half + 1, z, y));
                         }
                       }
                     }
                   });
  smooth = std::move(relaxed);
}

}  // namespace

void smooth_to_independence(Merged& merged, const CompoundOptions& options, Job& job) {
  const Lattice& lattice = merged.mean.lattice;
  const int axes = lattice.shape[0] > 1 ? 3 : 2;
  const int radius = options.window.value_or(axes == 3 ? 7 : 15) / 2;
  const auto local = [&](const auto& pixels) {
    return blur(image_of(lattice, pixels), radius / 2.21);  // Tapered, which gains 0.2 dB.
  };
  const float floor = 1e-6f * values(merged.energy()).mean();
  const auto plain = float(-std::log(options.smoothness));
  // The weaker the third term, the more a and Sbar are drawn back to their plain values.
  const auto freedom = float(1 / (1 + kStep / options.independence));

  Image smooth = image_of(lattice, values(merged.mean));
  Images kept;  // What the same smoothing leaves of each image of noise.
  for (const Image& noise : merged.noise) kept.push_back(image_of(lattice, values(noise)));
  Images shares(axes);
  for (Image& share : shares)
    share = image_of(lattice, Eigen::ArrayXf::Constant(lattice.size(), 1.0f / axes));
  Eigen::ArrayXf log_a = Eigen::ArrayXf::Constant(lattice.size(), plain), removed;
  for (int round = 1;; ++round) {
    const Images pulls = pulls_of(shares, log_a);
    relax(smooth, merged.mean, pulls, job);
    if (round == kRounds) break;
    if (freedom == 0) continue;

    removed.setZero(lattice.size());
    for (std::size_t k = 0; k < kept.size(); ++k) {
      relax(kept[k], merged.noise[k], pulls, job);
      removed += values(merged.noise[k]) * (values(merged.noise[k]) - values(kept[k]));
    }
    const Image found = local((values(merged.mean) - values(smooth)).square());
    const Eigen::ArrayXf expected = values(local(removed)).max(0.f) + floor;
    const Image around = box_mean(image_of(lattice, log_a), radius);
    const auto excess = ((values(found) + floor) / expected).log();
    log_a = plain + freedom * (values(around) + kStep * excess.max(-1.f).min(1.f) - plain);
    log_a = log_a.max(std::log(kLeastWeight)).min(std::log(kMostWeight));
    share_out(smooth, expected, radius / 3.5, freedom, shares);
  }
  values(merged.mean) = values(smooth);
}

}  // namespace congeal
