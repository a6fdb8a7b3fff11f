#include "congeal/congeal_with.hpp"

#include "core/median.hpp"
#include "core/require.hpp"
#include "joint/climb.hpp"
#include "joint/inputs.hpp"
#include "joint/stage.hpp"

namespace congeal {
namespace {

CongealOptions as_congeal(const CongealWithOptions& options) {
  CongealOptions plain;
  plain.model = options.model;
  plain.shape = options.shape;
  plain.init = options.init;
  plain.set_bounds(
      {options.max_shift.value_or(Bounds::none), options.max_rotation, options.max_scale});
  return plain;
}

double longest_side(const Grid& grid) {
  const Lattice world{grid.shape, to_matrix(grid.world_from_index)};
  return world.spacing().cwiseProduct(to_point(grid.shape)).tail(grid.dims()).maxCoeff();
}

// Each item's correlation with the mean of the others, at the given poses.
std::vector<double> agreements(Stage& stage, const std::vector<Matrix>& poses) {
  std::vector<Item>& items = stage.shard.items;
  for (std::size_t i = 0; i < items.size(); ++i) items[i].pose = poses[i];
  stage.score();
  std::vector<double> scores;
  for (const Item& item : items) scores.push_back(item.agreement.score);
  return scores;
}

// Which items would agree far better with the rest at the `other` poses, and lie elsewhere there. A
// flexible model can learn a misplaced item, and then holds it in place.
std::vector<bool> misplaced(Stage& stage, const std::vector<Matrix>& found,
                            const std::vector<Matrix>& other) {
  constexpr double kLeastDistance = 0.5;  // In the stage's pixels.
  constexpr double kFarBetter = 2;        // As a ratio of scores, or of what they lack.
  const Table& table = stage.table;
  std::vector<Parameters> moves;
  for (std::size_t i = 0; i < found.size(); ++i) {
    moves.push_back(table.family.deviation(found[i].inverse() * other[i]));
  }
  for (int k = 0; k < table.family.size(); ++k) {  // A move that most share is one of the frame.
    std::vector<double> along;
    for (const Parameters& move : moves) along.push_back(move[k]);
    const double common = median(along);
    for (Parameters& move : moves) move[k] -= common;
  }
  const std::vector<double> there = agreements(stage, other), here = agreements(stage, found);
  std::vector<bool> flags;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool better =
        there[i] > kFarBetter * here[i] || 1 - here[i] > kFarBetter * (1 - there[i]);
    const double distance = std::sqrt(moves[i].dot(table.metric.lazyProduct(moves[i])));
    flags.push_back(better && distance > kLeastDistance);
  }
  return flags;
}

std::vector<Transform> transforms_of(const Shard& shard, const Frame& frame) {
  std::vector<Transform> transforms;
  for (const Item& item : shard.items)
    transforms.push_back(frame.transform(item.placement, item.pose));
  return transforms;
}

// A scorer cannot say whether its own optimum is right, so `congeal`, started there, is asked.
std::vector<Status> judge(const std::vector<ImageView>& items, CongealOptions options,
                          const Climb& climb, Stage& stage, const Frame& frame) {
  options.init = transforms_of(stage.shard, frame);
  options.set_bounds({});
  CongealResult check = congeal(items, options);
  std::vector<Matrix> poses;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Matrix placed = frame.place(items[i].grid, &check.transforms[i]);
    poses.push_back(stage.shard.items[i].placement * placed.inverse());
  }
  const std::vector<bool> flags = misplaced(stage, climb.poses(), poses);
  for (std::size_t i = 0; i < items.size(); ++i) {
    Status& status = check.status[i];
    if (status == Status::ok) status = climb.status(i);
    if (status == Status::ok && flags[i]) status = Status::not_converged;
  }
  return check.status;
}

}  // namespace

CongealResult congeal_with(const std::vector<ImageView>& items, Scorer& scorer,
                           const CongealWithOptions& options) {
  CongealOptions plain = as_congeal(options);
  check_inputs(items, plain);
  require(options.max_rounds >= 1, "max_rounds must be at least 1");
  Job job(options.execution);
  const Frame frame = template_frame(template_grid(items, plain), plain);
  if (!options.max_shift) plain.max_shift = longest_side(frame.grid()) / 3;
  plain.execution = {options.execution.workers, [&](double) { job.reach(0); }};  // For Ctrl-C.
  Shard shard(items, plain, frame, job);

  CongealResult result;
  result.grid = frame.grid();
  result.features = shard.two_level() ? Features::intensity : Features::contrast;
  result.transforms = result.starts = transforms_of(shard, frame);
  if (shard.members().size() < 2) {
    result.status = congeal(items, plain).status;
    result.scores.assign(items.size(), NAN);
    job.reach(1);
    return result;
  }

  // The stage takes no step. It only measures, as it does for `congeal`.
  const int coarsest = frame.levels() - 1, level = std::max(coarsest - 1, 0);
  const Family family = family_of(frame.grid(), plain);
  const Samples samples(level, frame.pixel(level), frame.wanted(level));
  const Recipe recipe(result.features, Criterion::entropy, shard.two_level());
  shard.enter(samples, recipe);
  Stage stage(shard, samples, family, recipe, HUGE_VAL, job);

  Jury jury(scorer, items, shard, frame, options.execution, job);
  const Parameters pixels = stage.table.metric.diagonal().cwiseSqrt() * std::exp2(level);
  Climb climb(shard, family, pixels, std::exp2(coarsest));
  for (int round = 0;; ++round) {
    shard.share(samples, stage.field);
    result.entropy.push_back(stage.field.fit(recipe.density, stage.table, job));
    result.scores = jury.fit(climb.poses());
    if (round == options.max_rounds || climb.settled()) break;
    climb.round(jury, result.scores);
    job.reach(0.99 * (round + 1) / options.max_rounds);
  }

  result.transforms = transforms_of(shard, frame);
  result.status = judge(items, plain, climb, stage, frame);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!shard.items[i].usable) result.scores[i] = NAN;
  }
  job.reach(1);
  return result;
}

}  // namespace congeal
