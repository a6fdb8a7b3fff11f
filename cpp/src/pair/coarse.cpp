#include "pair/coarse.hpp"

#include <algorithm>
#include <cmath>

#include "pair/cascade.hpp"
#include "pair/guesses.hpp"
#include "solve/search.hpp"

namespace congeal {
namespace {

// A fit with this score, and this share of signal along its weakest direction, ends the search.
constexpr double kGoodScore = 0.9, kGoodSignal = 0.8;
// So does one with these, once two searches agree on it.
constexpr double kFairScore = 0.6, kFairSignal = 0.5;
// How much that signal counts beside the score.
constexpr double kSignalWeight = 0.2;
// In the checked level's pixels.
constexpr double kTolerance = 0.04;
// Of a search's poses, so many are fitted at the coarsest level, and so many at the others.
constexpr std::size_t kSearched = 8, kFollowed = 3;

// Poses nearer than this, in a level's pixels, are one.
constexpr double kSamePose = 0.5;
// Entering one start takes about as long as a pass over this many pixels.
constexpr double kEntryPixels = 3e4;

// The RMS distance between two poses, in a table's pixels.
double distance(const Table& table, const Matrix& a, const Matrix& b) {
  const Parameters gap = table.family.deviation(a.inverse() * b);
  return std::sqrt(gap.dot(table.metric.lazyProduct(gap)));
}

// Keeps the best pose so far, as judged on grey levels at the checked level.
class Judge {
 public:
  Judge(const Reference& reference, const Picture& moving)
      : job_(reference.execution),
        table_(reference.intensity()[0]->table),
        grey_(moving.intensity(table_.samples, Matrix::Identity(), moving.tones)) {}

  Coarse best;

  bool is_fair() const { return reaches(kFairScore, kFairSignal); }

  // Enters every start, and follows the best few that differ. Returns whether the search can end.
  bool attempt(const Cascade& cascade, const std::vector<Matrix>& starts) {
    std::vector<Refined> entered(starts.size());
    job_.parallel_for(starts.size(), kEntryPixels,
                      [&](std::size_t i) { entered[i] = cascade.enter(starts[i]); });
    std::stable_sort(entered.begin(), entered.end(), [](auto& a, auto& b) {
      return a.agreement.evidence() > b.agreement.evidence();
    });
    const Matrix earlier = best.fit.pose;
    const bool was_fair = is_fair() && starts.size() > 1;
    bool confirmed = false;
    std::vector<Matrix> followed;
    for (const Refined& one : entered) {
      const auto is_near = [&](const Matrix& other) {
        return distance(cascade.coarsest(), one.pose, other) < kSamePose;
      };
      if (std::any_of(followed.begin(), followed.end(), is_near)) continue;
      followed.push_back(one.pose);
      confirmed |= distance(table_, consider(cascade.follow(one.pose), cascade.method), earlier) <
                       kSamePose &&
                   was_fair;
      if (reaches(kGoodScore, kGoodSignal)) return true;
      if (followed.size() >= kFollowed) break;
    }
    return confirmed && distance(table_, best.fit.pose, earlier) < kSamePose;
  }

  // Tries the start as it is, which coarse levels could only spoil.
  bool attempt_start() {
    consider(Matrix::Identity(), Method::lk);
    return reaches(kGoodScore, kGoodSignal);
  }

  // Tries the best pose at other shifts, at a level fine enough to tell a pattern's repeats apart.
  bool attempt_repeats() {
    if (table_.family.dims() == 3) return false;
    for (const Matrix& start :
         search_starts(table_, grey_.whole(), nullptr, {unshifted(best.fit.pose)}, kFollowed))
      consider(start, best.method);
    return reaches(kGoodScore, kGoodSignal);
  }

 private:
  // A close match of a sliver is no better than a fair match of the whole.
  static double merit(const Agreement& agreement, double signal) {
    return (agreement.score + kSignalWeight * std::max(signal, 0.0)) *
           std::clamp(agreement.evidence() / (2 * kBeyondChance), 0.1, 1.0);
  }

  // Returns where the pose has gone.
  Matrix consider(const Matrix& pose, Method method) {
    Refined fit = refine(grey_, {pose}, table_, nullptr, {table_.family.dims()}, 2 * kTolerance);
    const double to_beat =
        best.check ? merit(best.fit.agreement, best.check->constraint.weakest_signal) : -HUGE_VAL;
    if (merit(fit.agreement, 1) <= to_beat) return fit.pose;
    const Check check = polish(table_, grey_, fit, kTolerance);
    if (merit(fit.agreement, check.constraint.weakest_signal) > to_beat)
      best = {fit, check, method};
    return fit.pose;
  }

  bool reaches(double score, double signal) const {
    return best.check && merit(best.fit.agreement, 0) > score &&
           best.check->constraint.weakest_signal > signal;
  }

  Job job_;
  const Table& table_;
  const Patches grey_;
};

}  // namespace

std::optional<Coarse> find_pose(const Reference& reference, const Picture& moving, Method method,
                                const Rival& rival) {
  const bool can_learn = reference.network_input >= 0 && method != Method::lk;
  const bool both = can_learn && method == Method::automatic;
  const Method strongest = can_learn ? Method::clkn : Method::lk;
  const Family& family = reference.family;
  const std::vector<Matrix> start{Matrix::Identity()};

  Judge judge(reference, moving);
  const auto search = [&](const Cascade& cascade, const std::vector<Matrix>& guesses) {
    return judge.attempt(cascade, cascade.search(guesses, kSearched));
  };
  // With features made anew, of the image as it looks under a pose.
  const auto look_again = [&] {
    const Cascade anew(reference, moving, strongest, judge.best.fit.pose);
    return judge.attempt(anew, {judge.best.fit.pose});
  };
  const auto search_distorted = [&](const Matrix& pose) {
    const Cascade anew(reference, moving, strongest, pose);
    return judge.attempt(anew, anew.search({pose}, kFollowed));
  };

  // From the cheapest and likeliest to the dearest. Each returns whether the search can end.
  if (method != Method::clkn && judge.attempt_start()) return judge.best;
  if (method == Method::features) return judge.best;
  std::optional<Cascade> pixels;
  if (both && judge.attempt(pixels.emplace(reference, moving, Method::lk), start))
    return judge.best;
  const Cascade strong(reference, moving, strongest);
  if (judge.attempt(strong, start) || judge.attempt_repeats()) return judge.best;
  if (search(strong, near_guesses(family)) || look_again()) return judge.best;
  if (rival && !judge.is_fair() && rival()) return {};
  if (judge.attempt(strong, scattered_starts(family))) return judge.best;
  if (both && search(*pixels, near_guesses(family))) return judge.best;
  if (search(strong, rotations(family, EIGEN_PI))) return judge.best;
  for (const Matrix& pose : strong_distortions(family)) {
    if (search_distorted(pose)) return judge.best;
  }
  if (!look_again()) judge.attempt_repeats();
  return judge.best;
}

}  // namespace congeal
