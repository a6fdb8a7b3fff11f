#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "image/filter.hpp"
#include "image/values.hpp"
#include "mosaic/propose.hpp"

namespace congeal::mosaics {
namespace {

// A patch is 5 x 5 samples, 2 pixels apart, and a few more between those to fill the vectors.
constexpr int kLength = 32, kReach = 4;
constexpr int kMore[][2] = {{-3, -3}, {-3, 3}, {3, -3}, {3, 3}, {-3, 0}, {3, 0}, {0, -3}, {0, 3}};
// Spots are the extremes of the difference between two blurs.
constexpr double kFine = 1, kCoarse = 1.8;
// Votes agree within this many of the level's pixels.
constexpr double kAgreement = 1.25;
// A rival shift is worth measuring if it has this share of the best one's votes.
constexpr double kRival = 0.4;
constexpr int kFewestVotes = 3, kOrders = 8;

using Patch = Eigen::Array<float, kLength, 1>;

// The samples' rows and columns. The centre is left out, since all spots are alike there.
struct Pattern {
  Patch rows, cols;

  Pattern() {
    int k = 0;
    for (const auto& more : kMore) rows[k] = float(more[0]), cols[k++] = float(more[1]);
    for (int row = -kReach; row <= kReach; row += 2) {
      for (int col = -kReach; col <= kReach; col += 2) {
        if (row || col) rows[k] = float(row), cols[k++] = float(col);
      }
    }
  }
};

struct Found {
  std::vector<Point> places;
  std::vector<std::uint8_t> patches;
};

// Adds the patch at a place, less its mean and slope and of unit contrast.
void describe(const Image& image, float row, float col, Found& found) {
  static const Pattern pattern;
  const int cols = image.lattice.shape[2], top = int(row), left = int(col);
  const float down = row - top, right = col - left;
  Patch patch;
  for (int k = 0; k < kLength; ++k) {
    const float* p =
        image.channel(0) + (top + int(pattern.rows[k])) * cols + left + int(pattern.cols[k]);
    const float upper = p[0] + right * (p[1] - p[0]);
    patch[k] = upper + down * (p[cols] + right * (p[cols + 1] - p[cols]) - upper);
  }
  patch -= patch.mean();
  for (const Patch* ramp : {&pattern.rows, &pattern.cols})
    patch -= *ramp * ((patch * *ramp).sum() / ramp->square().sum());
  const float contrast = std::sqrt(patch.square().mean());
  if (!(contrast > 1e-6)) return;
  patch = (patch * (40 / contrast) + 128).max(0.f).min(255.f);
  for (const float value : patch) found.patches.push_back(std::uint8_t(value));
  found.places.push_back(map_point(image.lattice.frame_from_index, Point(0, row, col)));
}

Found find_spots(const Image& grey) {
  const Image fine = blur(grey, kFine);
  Image band = blur(grey, kCoarse);
  values(band) -= values(fine);
  const int rows = grey.lattice.shape[1], cols = grey.lattice.shape[2];
  Found found;
  std::vector<int> extreme(cols);
  for (int row = kReach + 1; row < rows - kReach - 1; ++row) {
    const float* line = band.channel(0) + std::ptrdiff_t{row} * cols;
    for (int col = kReach + 1; col < cols - kReach - 1; ++col) {
      const float* p = line + col;
      int above = 0, below = 0;
      for (const int to : {-cols - 1, -cols, 1 - cols, -1, 1, cols - 1, cols, cols + 1})
        above += *p > p[to], below += *p < p[to];
      extreme[col] = (above == 8) | (below == 8);
    }
    for (int col = kReach + 1; col < cols - kReach - 1; ++col) {
      if (!extreme[col]) continue;
      const float* p = line + col;
      const float y = (p[cols] - p[-cols]) / 2, yy = p[cols] + p[-cols] - 2 * *p;
      const float x = (p[1] - p[-1]) / 2, xx = p[1] + p[-1] - 2 * *p;
      const float xy = (p[cols + 1] + p[-cols - 1] - p[cols - 1] - p[1 - cols]) / 4;
      const float determinant = xx * yy - xy * xy;
      const float down = (xy * x - xx * y) / determinant, right = (xy * y - yy * x) / determinant;
      if (std::abs(down) < 0.9f && std::abs(right) < 0.9f)
        describe(fine, float(row) + down, float(col) + right, found);
    }
  }
  return found;
}

struct Vote {
  int source, target;
  double down, right;

  bool operator<(const Vote& other) const {
    return std::tie(source, target, down, right) <
           std::tie(other.source, other.target, other.down, other.right);
  }
};

// Removes the largest cluster from one pair's sorted votes, and returns its size and mean.
std::pair<int, Point> take_cluster(std::vector<Vote>& votes, double radius) {
  const auto near = [&](const Vote& a, const Vote& b) {
    return std::abs(a.down - b.down) <= radius && std::abs(a.right - b.right) <= radius;
  };
  int most = 0;
  Vote centre{};
  const std::size_t stride = votes.size() / 256 + 1;  // Any large cluster is still met.
  for (std::size_t i = 0, first = 0; i < votes.size(); i += stride) {
    while (votes[first].down < votes[i].down - radius) ++first;
    int count = 0;
    for (std::size_t j = first; j < votes.size() && votes[j].down <= votes[i].down + radius; ++j)
      count += near(votes[i], votes[j]);
    if (count > most) most = count, centre = votes[i];
  }
  Point sum = Point::Zero();
  const auto take = [&](const Vote& vote) {
    if (near(vote, centre)) sum += Point(0, vote.down, vote.right);
    return std::hypot(vote.down - centre.down, vote.right - centre.right) < 3 * radius;
  };
  votes.erase(std::remove_if(votes.begin(), votes.end(), take), votes.end());
  return {most, sum / std::max(most, 1)};
}

// The shift that takes most of an image's spots to others like them, if it is more than chance.
Point period_of(const Found& found, double pixel) {
  constexpr int kFewOrders = 2, kBeyondChance = 4, kSpotsPerVote = 80;
  Job job(kOneThread);
  std::vector<int> each(found.places.size());
  std::iota(each.begin(), each.end(), 0);
  const auto nearest = Index(found.patches, kLength, kFewOrders, job).nearest_elsewhere(each, job);
  std::vector<Vote> votes;
  for (const int i : each) {
    if (nearest[i] < 0 || nearest[nearest[i]] != i) continue;
    const Point shift = found.places[nearest[i]] - found.places[i];
    votes.push_back({0, 0, shift[1], shift[2]});
  }
  std::sort(votes.begin(), votes.end());
  const auto [count, shift] = take_cluster(votes, kAgreement * pixel / 2);
  return count >= kBeyondChance + int(each.size()) / kSpotsPerVote ? shift : Point::Zero();
}

}  // namespace

Spots::Spots(const Sheets& sheets, const std::vector<bool>& wanted, int level, Job& job)
    : pixel_(1 << level), periods_(sheets.size()) {
  std::vector<Found> found(sheets.size());
  job.parallel_for(sheets.size(), 1e5, [&](std::ptrdiff_t i) {
    if (wanted[i] && level <= sheets[i].top_level()) found[i] = find_spots(sheets[i].grey(level));
    periods_[i] = period_of(found[i], pixel_);
  });
  std::vector<std::uint8_t> patches;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    images_.insert(images_.end(), found[i].places.size(), int(i));
    places_.insert(places_.end(), found[i].places.begin(), found[i].places.end());
    patches.insert(patches.end(), found[i].patches.begin(), found[i].patches.end());
  }
  index_ = Index(std::move(patches), kLength, kOrders, job);
}

Proposals Spots::propose(const std::vector<int>& groups, Job& job) const {
  std::vector<int> owners;
  for (const int image : images_) owners.push_back(groups[image]);
  const std::vector<int> nearest = index_.nearest_elsewhere(owners, job);
  std::vector<Vote> votes;
  for (int i = 0; i < int(nearest.size()); ++i) {
    if (nearest[i] < 0) continue;
    const auto [from, to] = std::minmax(i, nearest[i]);
    const Point shift = places_[to] - places_[from];
    votes.push_back({images_[from], images_[to], shift[1], shift[2]});
  }
  std::sort(votes.begin(), votes.end());

  Proposals proposals;
  for (auto first = votes.begin(), last = first; first != votes.end(); first = last) {
    while (last != votes.end() && last->source == first->source && last->target == first->target)
      ++last;
    if (last - first < kFewestVotes) continue;
    std::vector<Vote> own(first, last);
    const auto [count, shift] = take_cluster(own, kAgreement * pixel_);
    if (count < kFewestVotes) continue;
    std::vector<Matrix> guesses{translation(shift)};
    const auto [rivals, other] = take_cluster(own, kAgreement * pixel_);
    if (rivals > 1 && rivals >= kRival * count) guesses.push_back(translation(other));
    proposals.push_back({first->source, first->target, std::move(guesses), double(count)});
  }
  return with_rivals(std::move(proposals));
}

Proposals Spots::with_rivals(Proposals proposals) const {
  for (Proposal& proposal : proposals) {
    const Matrix best = proposal.guesses[0];
    const Point &own = periods_[proposal.source], &other = periods_[proposal.target];
    for (const double sign : {-1, 1}) {
      if (!own.isZero()) proposal.guesses.push_back(best * translation(sign * own));
      if (!other.isZero()) proposal.guesses.push_back(translation(sign * other) * best);
    }
  }
  return proposals;
}

}  // namespace congeal::mosaics
