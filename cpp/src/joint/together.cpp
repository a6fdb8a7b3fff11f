#include "joint/together.hpp"

#include "core/median.hpp"
#include "joint/common_ground.hpp"
#include "joint/funnel.hpp"
#include "joint/inputs.hpp"
#include "joint/lighting.hpp"
#include "joint/precision.hpp"
#include "joint/rescue.hpp"
#include "joint/study.hpp"
#include "joint/verdict.hpp"
#include "solve/focus.hpp"

namespace congeal {
namespace {

// Tolerances, in a level's pixels: for the first shifts, for a coarse level, and for the finest.
constexpr double kShiftTolerance = 0.2, kCoarseTolerance = 0.1, kFineTolerance = 0.02;
// The same for the first level of edges, which distinct objects share no more closely.
constexpr double kEdgeTolerance = 0.25;
// Steps below this share of the error that noise causes are not worth taking.
constexpr double kErrorShare = 0.3;
// No more pixels are sampled than it takes to bring that error down to this.
// Staggering cancels a part of what is measured as that error, and so allows the second.
constexpr double kWantedError = 0.007, kWantedIfStaggered = 0.008;
constexpr double kFewestSamples = 1 << 15;
// If less of a level's detail than this is signal, the next finer level would only add noise.
constexpr double kLeastSignal = 0.4;
// A level is skipped where the one above has an error this small, and this much signal.
constexpr double kLeapError = 0.015, kLeapSignal = 0.95;
// A slip through this share of a stack's planes must beat none by more than the second share.
constexpr double kMostSlip = 0.2, kAsGood = 0.97;
// Below this score, the scans of different people have no finer detail in common.
constexpr double kLeastLikeness = 0.7;

double tolerance_at(int level, const Precision& precision) {
  const double noise = std::min(kErrorShare * 2 * precision.error, kShiftTolerance);
  return std::max(level == 0 ? kFineTolerance : kCoarseTolerance, noise);
}

int next_level(int level, int judged, const Precision& precision) {
  const bool sharp = precision.error < kLeapError && precision.signal > kLeapSignal;
  return level - (sharp && level <= judged && level % 2 == 0 ? 2 : 1);
}

Budget budget_at(int level, const Precision& coarser, bool staggered) {
  return {std::pow(coarser.error / (staggered ? kWantedIfStaggered : kWantedError), 2),
          kFewestSamples, staggered && level == 0};
}

Recipe recipe_for(Features features, const Shard& shard, const CongealOptions& options,
                  const Codebook& codebook) {
  Recipe recipe(features, options.criterion, shard.two_level());
  // If grey levels were chosen, the residuals were found to be noise, with few outliers.
  if (options.features == Features::automatic && features == Features::intensity)
    recipe.loss.tail *= 3;
  recipe.of_scans = options.scanner, recipe.codebook = &codebook;
  return recipe;
}

// Ends a stage, keeps its model, and appends its entropies after shifting the earlier ones to meet
// them.
void close(Stage& stage, CongealResult& result) {
  result.funnel.steps.push_back(record_step(stage));
  stage.fix_gauge();
  std::vector<double>& curve = result.entropy;
  const double gap = curve.empty() ? 0 : stage.entropy.front() - curve.back();
  for (double& entropy : curve) entropy += gap;
  curve.insert(curve.end(), stage.entropy.begin(), stage.entropy.end());
}

// Congeals the shard from the coarsest level to the finest, and judges the outcome.
void descend(Shard& shard, const Frame& frame, const CongealOptions& options, Job& job,
             CongealResult& result) {
  const Family family = family_of(frame.grid(), options),
               shifts = family_of(frame.grid(), Model::translation, options.lock);
  const int coarsest = frame.levels() - 1, judged = std::max(coarsest - 1, 0);
  const auto wanted = [&](int level) { return frame.wanted(level, shard.limits.anchor); };
  const auto whole = [&](int level) { return Samples(level, frame.pixel(level), wanted(level)); };
  const Samples overview = whole(coarsest);
  Samples samples = whole(coarsest);
  const bool of_edges = is_of_edges(options.features);
  double tolerance = of_edges ? kEdgeTolerance : coarsest > 0 ? kCoarseTolerance : kFineTolerance;
  // Scans of a body have had a search of their own, and edges turn with their item.
  const bool of_bodies = options.scanner && frame.grid().dims() == 3,
             searches = !of_bodies && !of_edges;
  bool constrained = false;
  Verdict verdict(shard.items.size(), options.scanner, of_edges);
  Codebook codebook;
  if (options.features == Features::sift && shard.members().size() >= 2) {
    codebook = shard.learn_codebook(overview, options.clusters);
    result.funnel.centres = codebook.centres, result.funnel.sharpness = codebook.sharpness;
  }

  const bool staggered = result.funnel.staggered = !options.scanner && !of_edges;
  while (shard.members().size() >= 2) {
    const int level = samples.level();
    const Recipe recipe = recipe_for(result.features, shard, options, codebook);
    shard.enter(samples, recipe);
    if (level == coarsest) {
      Stage first(shard, samples, shifts.size() > 0 ? shifts : family, recipe, kShiftTolerance,
                  job);
      first.score();
      verdict.meet(shard.items);
      if ((!of_edges || level > 0) && shifts.size() > 0) first.settle(), close(first, result);
    }
    Stage stage(shard, samples, family, recipe, tolerance, job);
    stage.settle();
    if (level == judged && searches) rescue_strays(stage, overview);
    if (level <= judged && verdict.update(shard.items, int(result.funnel.steps.size())))
      stage.resettle();
    const Precision precision =
        level > 0 || !constrained ? assess_precision(stage, level > judged) : Precision{};
    constrained |= precision.constrained;
    close(stage, result);
    job.reach(std::ldexp(0.99, -level));
    const bool exhausted =
        precision.signal < kLeastSignal || (of_bodies && recipe.features == Features::contrast &&
                                            shard.median_score() < kLeastLikeness);
    if (level == 0 || (verdict.coherent() && constrained && exhausted)) break;

    if (recipe.features == Features::intensity) {
      for (Item& item : shard.items) item.descent.adopt_into(item.tones);
    } else if (options.features == Features::automatic && level >= judged &&
               evenly_lit(shard, overview, job)) {
      result.features = Features::intensity;
    }
    const int next = next_level(level, judged, precision);
    tolerance = tolerance_at(next, precision);
    samples = level > judged ? whole(judged)
                             : focus(samples, precision.information.data(),
                                     budget_at(next, precision, staggered), next, wanted(next));
    if (staggered) samples.stagger();
  }
  verdict.report(shard.items, constrained, options.reference, result);
}

CongealResult fit_once(Shard& shard, const Frame& frame, const CongealOptions& options, Job& job) {
  CongealResult result;
  result.grid = frame.grid();
  result.features = options.features != Features::automatic ? options.features
                    : shard.two_level()                     ? Features::intensity
                                                            : Features::contrast;
  descend(shard, frame, options, job, result);
  complete_funnel(shard, frame, options, result.funnel);

  const Matrix to_output = shard.limits.anchor.inverse();
  for (std::size_t i = 0; i < shard.items.size(); ++i) {
    const Item& item = shard.items[i];
    const bool stays = !item.usable || int(i) == options.reference;
    result.starts.push_back(frame.transform(item.placement, Matrix::Identity()));
    result.transforms.push_back(stays ? result.starts[i]
                                      : frame.transform(item.placement, item.pose * to_output));
  }
  return result;
}

std::size_t count_ok(const Alignments& fit) {
  return std::count(fit.status.begin(), fit.status.end(), Status::ok);
}

// Whether some item has gone a good part of the way through a thin stack's planes.
bool has_slipped(const Shard& shard, const Frame& frame, unsigned through) {
  const int axis = std::ilogb(through);
  const Eigen::Matrix3d steps = frame.lattice(0).frame_from_index.topLeftCorner<3, 3>();
  return std::any_of(shard.items.begin(), shard.items.end(), [&](const Item& item) {
    const Matrix pose = item.pose * shard.limits.anchor.inverse();
    const Point moved = steps.inverse() * map_point(pose, Point::Zero());
    return std::abs(moved[axis]) > kMostSlip * frame.grid().shape[axis];
  });
}

}  // namespace

CongealResult fit_shard(Shard& shard, const Frame& frame, CongealOptions options, Job& job) {
  CongealResult result = fit_once(shard, frame, options, job);
  const auto try_instead = [&](const CongealOptions& other) {
    std::vector<Matrix> poses;
    for (const Item& item : shard.items) poses.push_back(item.pose);
    shard.start_over(limits_of(frame, other, family_of(frame.grid(), other)));
    CongealResult tried = fit_once(shard, frame, other, job);
    const bool failed = 2 * count_ok(result) <= poses.size();
    if (count_ok(tried) >= count_ok(result) &&
        (failed || median(tried.scores) > kAsGood * median(result.scores))) {
      result = std::move(tried), options = other;
    } else {
      for (std::size_t i = 0; i < poses.size(); ++i) shard.items[i].pose = poses[i];
    }
  };
  // Planes that are all alike leave the shift through them open, and then it does not matter.
  const unsigned through = shift_through(frame.grid(), options) & ~options.lock;
  if (through && family_of(frame.grid(), options).size() > 1 &&
      (2 * count_ok(result) <= shard.items.size() || has_slipped(shard, frame, through))) {
    CongealOptions flat = options;
    flat.lock |= through;
    try_instead(flat);
  }
  // Local contrast makes as much of noise as of the one object that a series may show.
  if (!result.funnel.standard.coherent && options.ordered &&
      options.features == Features::automatic) {
    CongealOptions grey = options;
    grey.features = Features::intensity;
    try_instead(grey);
  }
  job.reach(1);
  return result;
}

CongealResult fit_onto(const Grid& grid, const std::vector<ImageView>& items,
                       const CongealOptions& options, Job& job) {
  const Frame frame = template_frame(grid, options);
  Shard shard(items, options, frame, job);
  return fit_shard(shard, frame, options, job);
}

CongealResult fit_together(const std::vector<ImageView>& items, const CongealOptions& options) {
  Job job(options.execution);
  CongealOptions planned = options;
  if (options.scanner) {
    const Study study(items, options, job);
    planned.init = study.starts;
    if (!study.mask.empty()) planned.mask = ImageView(study.mask.data(), study.grid);
    CongealResult result = fit_onto(study.grid, items, planned, job);
    if (!study.before.empty()) result.starts = study.before;
    return result;
  }
  const Grid grid = template_grid(items, options);
  std::vector<std::uint8_t> ground;
  if (is_of_edges(options.features) && !options.mask)
    ground = common_ground(grid, items, options, job);
  if (!ground.empty()) planned.mask = ImageView(ground.data(), grid);
  return fit_onto(grid, items, planned, job);
}

}  // namespace congeal
