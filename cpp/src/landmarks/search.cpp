#include "landmarks/search.hpp"

#include "landmarks/evidence.hpp"

namespace congeal::points::landmarks {
namespace {

// A match as large as one that was found 4 times is missed once in 16 searches, and one twice as
// large once in 81.
constexpr int kConfirmations = 3;
constexpr double kLeastWork = 2e6;    // Small sets get more, since it costs little.
constexpr double kRivalShare = 0.75;  // Of the best's pairs. Smaller matches are no rivals.
constexpr double kLayWork = 400;

}  // namespace

double disagreement(const Problem& problem, const Match& match, const Matrix& pose) {
  const Matrix difference = match.pose - pose;
  double sum = 0;
  for (Pair pair : match.pairs) sum += moved(difference, problem.source[pair[0]]).squaredNorm();
  return std::sqrt(sum / match.size());
}

int shared_points(const Match& a, const Match& b, int side) {
  std::vector<int> points;
  for (Pair pair : a.pairs) points.push_back(pair[side]);
  std::sort(points.begin(), points.end());
  return int(std::count_if(b.pairs.begin(), b.pairs.end(), [&](Pair pair) {
    return std::binary_search(points.begin(), points.end(), pair[side]);
  }));
}

const Match& Search::best() const {
  static const Match none;
  return matches_.empty() ? none : matches_[0];
}

bool Search::significant() {
  if (!significant_) significant_ = evidence(problem, best()) >= kEnoughEvidence;
  return *significant_;
}

bool Search::settled() {
  if (wanted.instances) return confirmations_ >= 2 * kConfirmations * int(matches_.size() + 1);
  // A larger match than one of a third of the source would share points with it, and the verdict
  // looks for those.
  const int needed = 3 * best().size() >= problem.source.size() ? 0 : kConfirmations;
  return best().size() == problem.most_pairs ||
         (confirmations_ >= needed && meter.spent() >= kLeastWork && significant());
}

bool Search::same(const Match& a, const Match& b) const {
  if (wanted.instances) return 2 * shared_points(a, b, 1) > std::min(a.size(), b.size());
  return disagreement(problem, a, b.pose) <= problem.tolerance;
}

void Search::offer(Match match) {
  if (match.size() < wanted.fewest) return;
  if (wanted.instances && weigh(problem, match) != Status::ok) return;
  const auto known = std::find_if(matches_.begin(), matches_.end(),
                                  [&](const Match& kept) { return same(kept, match); });
  const bool is_new = known == matches_.end();
  if (!is_new) {
    confirmations_ += wanted.instances || known == matches_.begin();
    if (!match.beats(*known)) return;
  }
  const bool leads = match.beats(best());
  if (leads) significant_.reset();
  if (wanted.instances ? is_new && int(matches_.size()) < wanted.matches
                       : leads && (is_new || known != matches_.begin())) {
    confirmations_ = 0;
  }
  if (!is_new) matches_.erase(known);
  const auto place = std::find_if(matches_.begin(), matches_.end(),
                                  [&](const Match& kept) { return match.beats(kept); });
  matches_.insert(place, std::move(match));
  if (int(matches_.size()) > wanted.matches) matches_.pop_back();
}

void Search::cover(double slack) {
  covered += meter.running() && slack >= slacks(problem.target, problem.tolerance)[1];
}

void Search::try_base(const Base& base, const std::function<void(const VisitTriangle&)>& find) {
  Growth growth(problem, base.corners[0], base.slack);
  find([&](const Triangle& triangle) {
    if (!meter.spend(kLayWork)) return;
    // A large match need not be grown twice.
    constexpr int kLarge = 32;
    const double near = std::min(base.slack, problem.tolerance);
    bool known = best().size() >= kLarge;
    for (int k = 0; k < 3 && known; ++k) {
      known = problem.square(best().pose, {base.corners[k], triangle[k]}) <= 4 * near * near;
    }
    confirmations_ += known;
    if (const auto pose = known ? std::nullopt : lay(problem, base, triangle)) {
      const int fewest = std::max(wanted.fewest, int(kRivalShare * best().size()));
      if (auto match = growth.from(*pose, fewest, meter)) offer(std::move(*match));
    }
  });
  cover(base.slack);
}

}  // namespace congeal::points::landmarks
