#include "series/track.hpp"

#include <algorithm>
#include <cmath>

#include "congeal/parts.hpp"
#include "joint/inputs.hpp"
#include "joint/rescue.hpp"
#include "series/key.hpp"
#include "solve/search.hpp"

namespace congeal::series {
namespace {

constexpr std::size_t kKeyFrames = 8, kStartsTried = 3;
constexpr double kTolerance = 0.3;
// Steps from where the last frame was have fewer chances to go wrong than a search has.
constexpr double kBeyondChanceNearby = 4;
// A frame that scores below this share of the usual has at best been matched in part.
constexpr double kLeastShare = 0.4;
// What counts as usual falls by no more than this from one frame to the next.
constexpr double kFading = 0.8;
// A key is made anew once scores have fallen to this share, or the view has moved by this much of
// the frame's radius.
constexpr double kStale = 0.85, kMostLag = 0.25;
// The search of all rotations is dear, so it is given up after failing so many times in a row.
constexpr int kPatience = 4;

struct Glimpse {
  Patches coarse, fine;
};

class Tracker {
 public:
  Tracker(Shard& shard, const Frame& frame, const Family& rigid, Job& job)
      : items_(shard.items),
        limits_(shard.limits),
        coarse_(frame, frame.levels() - 1, rigid),
        fine_(frame, std::max(frame.levels() - 2, 0), rigid),
        glimpses_(items_.size()),
        ties_(items_.size(), Tie::stray) {
    limits_.shift *= 2, limits_.radians *= 2;  // Two frames may be at opposite bounds.
    job.parallel_for(items_.size(), 6.0 * fine_.samples.size(), [&](std::size_t i) {
      if (items_[i].usable) glimpses_[i] = {coarse_.see(items_[i]), fine_.see(items_[i])};
    });
  }

  std::vector<Tie> run(Job& job) {
    for (std::size_t i = 0; i < items_.size(); ++i) {
      items_[i].pose = last_;
      if (!items_[i].usable) continue;
      if (follows(i) || begins_anew(i)) {
        ties_[i] = Tie::follows, last_ = items_[i].pose;
        trail_.push_back(i), strays_.clear();
      } else {
        strays_.push_back(i);
      }
      job.reach(0);
    }
    return ties_;
  }

 private:
  // The mean of the latest of some frames, in the view of the very last.
  struct Key {
    Matrix pose;
    std::size_t size;
    Table coarse, fine;
    double best = 0;
  };

  Key make_key(const Indices& frames, std::size_t most) const {
    const Matrix& pose = items_[frames.back()].pose;
    const std::size_t size = std::min(frames.size(), most);
    std::vector<Sight> coarse, fine;
    for (auto i = frames.end() - size; i != frames.end(); ++i) {
      const Matrix seen = items_[*i].pose * pose.inverse();
      coarse.push_back({&glimpses_[*i].coarse, seen}), fine.push_back({&glimpses_[*i].fine, seen});
    }
    return {pose, size, key_of(coarse_, coarse), key_of(fine_, fine)};
  }

  // Moves frame i to where it matches the key, and returns its score there, or 0 if nowhere does.
  double locate(std::size_t i, const Key& key) {
    const Glimpse& glimpse = glimpses_[i];
    double best = 0;
    const auto consider = [&](const Matrix& start, double least_evidence) {
      const Matrix rough = approach(glimpse.coarse, {start}, key.coarse, limits_, kTolerance).pose;
      const Refined found = refine(glimpse.fine, {rough}, key.fine, nullptr, limits_, kTolerance);
      const Agreement& own = found.agreement;
      if (own.score > std::max(best, kLeastShare * usual_) && own.evidence() > least_evidence)
        best = own.score, items_[i].pose = found.pose * key.pose;
    };
    const auto search = [&](const std::vector<Matrix>& guesses) {
      for (const Matrix& start :
           search_starts(key.coarse, glimpse.coarse.whole(), nullptr, guesses, kStartsTried))
        consider(limits_.apply(start), kBeyondChance);
    };
    const auto doubted = [&] { return in_doubt(best, usual_ > 0 ? usual_ : kBeyondDoubt); };

    const Matrix last = last_ * key.pose.inverse();
    consider(last, kBeyondChanceNearby);
    if (doubted()) search({unshifted(last)});
    if (doubted() && patience_ > 0) {
      const double unturned = best;
      search(rotations(fine_.family, limits_.radians));
      patience_ = kStale * best > unturned ? 2 * kPatience : patience_ - 1;
    }
    if (best > 0) usual_ = std::max(best, kFading * usual_);
    return best;
  }

  bool follows(std::size_t i) {
    if (trail_.empty()) return false;
    if (!key_) key_.emplace(make_key(trail_, kKeyFrames));
    const double score = locate(i, *key_);
    if (score == 0) {
      usual_ *= kFading;
      return locate(i, make_key(trail_, 1)) > 0;  // The scene may be changing fast.
    }
    key_->best = std::max(key_->best, score);
    const Matrix lag = items_[i].pose * key_->pose.inverse();
    if (score < kStale * key_->best || map_point(lag, Point::Zero()).norm() > kMostLag ||
        (key_->size < kKeyFrames && trail_.size() + 1 >= 2 * key_->size))
      key_.reset();
    return true;
  }

  // Frames that are too noisy to match one by one may still match the mean of several.
  bool begins_anew(std::size_t i) {
    if (strays_.empty()) return false;
    if (locate(i, make_key(strays_, 1)) == 0 &&
        (strays_.size() == 1 || locate(i, make_key(strays_, kKeyFrames)) == 0))
      return false;
    ties_[strays_.back()] = Tie::begins;
    trail_ = {strays_.back()}, key_.reset();
    return true;
  }

  std::vector<Item>& items_;
  Limits limits_;
  const Lens coarse_, fine_;
  std::vector<Glimpse> glimpses_;
  std::vector<Tie> ties_;
  // The frames that have matched since the last beginning, and those after them that have not.
  Indices trail_, strays_;
  std::optional<Key> key_;
  Matrix last_ = Matrix::Identity();
  double usual_ = 0;
  int patience_ = kPatience;
};

}  // namespace

Family rigid_family(const Grid& grid, const CongealOptions& options) {
  return family_of(grid, std::min(options.model, Model::rigid),
                   locked_on(grid, options) | shift_through(grid, options));
}

std::vector<Tie> track(Shard& shard, const Frame& frame, const Family& rigid, Job& job) {
  if (rigid.size() == 0) return std::vector(shard.items.size(), Tie::follows);
  return Tracker(shard, frame, rigid, job).run(job);
}

}  // namespace congeal::series
