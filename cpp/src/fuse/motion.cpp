#include "fuse/motion.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "fuse/move.hpp"
#include "fuse/preview.hpp"
#include "joint/together.hpp"
#include "sensor/pattern.hpp"

namespace congeal {
namespace {

// Among frames that have not moved, one that congealing cannot vouch for is kept if it misfits at
// most this much more than the worst that it can.
constexpr double kMostExcess = 1.15;
// A frame is of another scene if its mismatch exceeds this, and so many times the usual one.
constexpr double kMostMismatch = 0.2, kMostRelativeMismatch = 5;
// In standard errors, and in pixels.
constexpr double kJumpErrors = 2.5, kNearlyWhole = 0.1;
// Frames that the previews turn and stretch by less than this share stay within so many degrees,
// which spares the fit at full size its search over turns.
constexpr double kBarelyTurned = 0.04, kSmallTurn = 7;

// A frame's motion to the anchor's indices.
struct Move {
  Matrix matrix;
  std::optional<Model> model;
  Status status;
  double misfit = 0, mismatch = 0;
};

// Congealing's transforms, as motions of the frames themselves.
struct Fit {
  Model model;
  CongealResult found;
  Matrix zoom;

  bool holds(std::size_t i) const { return found.status[i] == Status::ok; }
  Matrix motion(std::size_t from, std::size_t to) const {
    return zoom * to_matrix(found.transforms[to]).inverse() * to_matrix(found.transforms[from]) *
           zoom.inverse();
  }
};

Point centre(const Grid& grid) { return middle_of(grid.shape); }

// The middles coincide, to a pixel if the grids' axes agree.
Matrix resting(const Grid& from, const Grid& to) {
  const Matrix axes = to_matrix(to.world_from_index).inverse() * to_matrix(from.world_from_index);
  const Matrix start =
      translation(centre(to)) * linear_map(axes.topLeftCorner<3, 3>()) * translation(-centre(from));
  return start.topLeftCorner<3, 3>().isIdentity(1e-5) ? whole_shift(start) : start;
}

// The frame that holds and has moved least from the set's mean pose; the first of equals.
std::size_t choose_anchor(const Fit& fit) {
  std::vector<double> distances;
  for (std::size_t i = 0; i < fit.found.status.size(); ++i) {
    const Matrix moved = to_matrix(fit.found.transforms[i] * fit.found.starts[i].inverse());
    const Point middle = centre(fit.found.grid);
    distances.push_back(fit.holds(i) ? std::floor((map_point(moved, middle) - middle).norm())
                                     : HUGE_VAL);
  }
  return std::min_element(distances.begin(), distances.end()) - distances.begin();
}

bool is_barely_turned(const Move& motion) {
  return motion.matrix.topLeftCorner<3, 3>().isIdentity(kBarelyTurned);
}

Eigen::ArrayXf steps(const Eigen::ArrayXf& residuals) {
  const Eigen::Index count = std::max<Eigen::Index>(residuals.size() - 2, 0);
  return residuals.tail(count) - residuals.head(count);
}

// For each frame, the simplest of the fit's motion, its shift, the nearest whole shift and rest
// that no later one betters.
std::vector<Move> simplify(const Fit& fit, const std::vector<ImageView>& views,
                           const std::vector<Preview>& previews, std::size_t anchor, Job& job) {
  const Eigen::ArrayXf wanted = previews[anchor].seen_from(previews[anchor], Matrix::Identity());
  std::vector<Move> motions(views.size());
  job.parallel_for(views.size(), 10.0 * wanted.size(), [&](std::size_t i) {
    Move& best = motions[i];
    best = {resting(views[i].grid, views[anchor].grid), {}, fit.found.status[i]};
    if (fit.holds(i) && !fit.holds(anchor)) best.status = Status::no_match;
    if (i == anchor) return;
    const auto residuals = [&](const Matrix& motion) -> Eigen::ArrayXf {
      return previews[i].seen_from(previews[anchor], motion) - wanted;
    };
    Eigen::ArrayXf left = residuals(best.matrix);
    best.misfit = (left == left).select(left.abs(), 0).sum() / (left == left).count();
    if (best.status != Status::ok) return;

    const Matrix full = fit.motion(i, anchor);
    const Point middle = centre(views[i].grid);
    const Point shift = map_point(full, middle) - map_point(best.matrix, middle);
    // Where congealing finds a jump, less evidence will do: a sparse scene has little to give.
    // Vignetting may fit best at rest, but has no detail.
    const auto is_jump = [&](const Eigen::ArrayXf& moved) {
      return fits_better(moved, left, kJumpErrors) || fits_better(steps(moved), steps(left));
    };
    const bool jumped = shift.norm() > 1 && is_jump(residuals(translation(shift) * best.matrix));
    best.mismatch = mismatch(left);
    if (!jumped && !fits_better(residuals(full), left)) return;
    const Matrix rest = best.matrix;
    const Point whole = shift.array().round();
    best.matrix = translation((shift - whole).norm() < kNearlyWhole ? whole : shift) * rest,
    best.model = Model::translation;
    left = residuals(best.matrix);
    for (const auto& [motion, model] :
         {std::pair(Matrix(translation(shift) * rest), Model::translation),
          std::pair(full, fit.model)}) {
      Eigen::ArrayXf others = residuals(motion);
      if (fits_better(others, left)) best.matrix = motion, best.model = model, left.swap(others);
    }
    if (best.matrix == rest) best.matrix = full, best.model = fit.model;
    best.mismatch = mismatch(left);
  });
  // Many parameters can make a few blobs look like a few others, but not all of them.
  std::vector<double> mismatches;
  for (const Move& motion : motions)
    mismatches.push_back(motion.status == Status::ok ? motion.mismatch : NAN);
  const double most = std::max(kMostMismatch, kMostRelativeMismatch * median(mismatches));
  for (Move& motion : motions) {
    if (motion.mismatch > most)
      motion = {whole_shift(motion.matrix), {}, Status::no_match, HUGE_VAL};
  }
  return motions;
}

// The pose of the result is the frames' mean one, rounded if that spares them resampling. If most
// are at rest and the others have jumped, or if their grids differ, it is the anchor's.
Matrix common_pose(const std::vector<Move>& motions, const std::vector<ImageView>& views) {
  Matrix sum = Matrix::Zero();
  int count = 0, still = 0, whole = 0, jumped = 0;
  for (std::size_t i = 0; i < motions.size(); ++i) {
    const Grid &grid = views[i].grid, &first = views[0].grid;
    if (grid.shape != first.shape || resting(grid, first) != Matrix::Identity())
      return Matrix::Identity();
    if (motions[i].status != Status::ok) continue;
    const Matrix& matrix = motions[i].matrix;
    sum += matrix / matrix(3, 3);
    count += 1, still += !motions[i].model, whole += matrix == whole_shift(matrix);
    jumped += (map_point(matrix, centre(grid)) - centre(grid)).norm() >= 1;
  }
  if (count == 0 || (2 * still > count && still + jumped == count)) return Matrix::Identity();
  return whole == count ? whole_shift(sum / count) : Matrix(sum / count);
}

}  // namespace

void find_motion(const std::vector<ImageView>& views, const std::vector<Image>& frames,
                 const CompoundOptions& options, Job& job, CompoundResult& result) {
  const int dims = views[0].grid.dims();
  const Model richest = options.model.value_or(dims == 2 ? Model::homography : Model::affine);
  std::vector<ImageView> small, large;
  for (std::size_t i = 0; i < views.size(); ++i)
    large.push_back(frames[i].view()), large[i].grid = views[i].grid;
  const Cleared cleared = clear(large, {}, find_pattern(large, {}, richest, job), job);
  large = cleared.views;
  std::vector<Preview> previews(views.size());
  job.parallel_for(views.size(), double(frames[0].size()), [&](std::size_t i) {
    previews[i] = Preview(cleared.copies[i].channels > 0 ? cleared.copies[i] : frames[i]);
  });
  for (std::size_t i = 0; i < views.size(); ++i) small.push_back(previews[i].view(views[i].grid));

  std::vector<Move> motions;
  std::ptrdiff_t held = -1;
  CongealOptions fitting;
  fitting.execution = {options.execution.workers, [&](double) { job.reach(0); }};
  // Returns whether every frame holds.
  const auto attempt = [&](const std::vector<ImageView>& images, const Matrix& zoom, Model model) {
    fitting.model = model;
    const Fit fit{model, fit_together(images, fitting), zoom};
    const auto holding = std::count(fit.found.status.begin(), fit.found.status.end(), Status::ok);
    if (holding > held) {
      held = holding;
      result.reference = options.reference.value_or(int(choose_anchor(fit)));
      motions = simplify(fit, views, previews, result.reference, job);
    }
    return held == std::ptrdiff_t(views.size());
  };
  const auto beyond = [&](std::optional<Model> model) {
    return std::any_of(motions.begin(), motions.end(),
                       [&](const Move& motion) { return motion.model > model; });
  };

  // The previews are enough to show that frames have not moved, or have only shifted.
  bool all_hold = attempt(small, previews[0].zoom(), richest);
  if (!all_hold || beyond(std::nullopt)) {
    if (all_hold && std::all_of(motions.begin(), motions.end(), is_barely_turned))
      fitting.max_rotation = kSmallTurn;
    if (options.model || !all_hold || beyond(Model::translation)) {
      --held;  // A fit at full size wins a tie.
      all_hold = attempt(large, Matrix::Identity(), richest);
    }
    // A scene may fix a shift but no more, and shifts are most precise when nothing else is free.
    if (!options.model && (!all_hold || !beyond(Model::translation))) {
      held -= all_hold;
      attempt(large, Matrix::Identity(), Model::translation);
    }
  }

  double worst = 0;
  const bool still = !beyond(std::nullopt);
  for (const Move& motion : motions) {
    if (motion.status == Status::ok && still) worst = std::max(worst, motion.misfit);
  }
  const Matrix to_result =
      options.reference ? Matrix::Identity() : Matrix(common_pose(motions, views).inverse());
  for (std::size_t i = 0; i < motions.size(); ++i) {
    result.status[i] = motions[i].misfit < kMostExcess * worst ? Status::ok : motions[i].status;
    result.transforms[i] = to_transform(to_result * motions[i].matrix, dims);
    result.model = std::max(result.model, motions[i].model);
  }
}

}  // namespace congeal
