#include "congeal/congeal.hpp"

#include <memory>

#include "core/tune.hpp"
#include "joint/lighting.hpp"
#include "joint/rescue.hpp"
#include "joint/verdict.hpp"
#include "solve/focus.hpp"

namespace congeal {
namespace {

TUNE(kCoarseTolerance, 0.05); TUNE(kFineTolerance, 0.01); TUNE(kShiftTolerance, 0.2);
TUNE(kErrorShare, 0.3);
TUNE(kWantedError, 0.005);
TUNE(kLast, 0);
TUNE(kRescue, 1);

// Appends a stage's entropies, after shifting those before it to meet them.
void extend(std::vector<double>& curve, const std::vector<double>& next) {
  const double gap = curve.empty() ? 0 : next.front() - curve.back();
  for (double& entropy : curve) entropy += gap;
  curve.insert(curve.end(), next.begin(), next.end());
}

}  // namespace

CongealResult congeal(const std::vector<ImageView>& items, const CongealOptions& options) {
  Job job(options.execution);
  const Frame frame(items, options);
  const Family family(options.model, frame.grid().dims()), shifts(Model::translation, family.dims());
  Shard shard(items, options, frame, job);
  Verdict verdict(items.size());
  Precision precision{};
  CongealResult result;

  const bool choosing = options.features == Features::automatic && !shard.two_level();
  result.features = choosing ? Features::contrast : options.features == Features::automatic ? Features::intensity : options.features;
  const int coarsest = frame.levels() - 1;
  Samples samples(coarsest, frame.pixel(coarsest), frame.wanted(coarsest, shard.limits.anchor));
  double tolerance = kCoarseTolerance;
  for (int level = coarsest; shard.members().size() >= 2; --level) {
    const Recipe recipe(result.features, options.criterion, shard.two_level());
    shard.enter(samples, recipe);
    if (level == coarsest && family.size() > shifts.size()) {
      Stage stage(shard, samples, shifts, recipe, kShiftTolerance, job);
      stage.settle();
      stage.leave();
      extend(result.entropy, stage.entropy);
    }
    Stage stage(shard, samples, family, recipe, tolerance, job);
    stage.settle();
    if (level == coarsest && kRescue) rescue_strays(stage);
    if (verdict.update(stage)) {
      stage.leave();
      stage.settle();
    }
    precision = assess_precision(stage);
    TRACE(" level %d error %.4f (%.4f px) signal %.2f weakest %.2f cond %.4f\n", level, precision.error, std::ldexp(precision.error, level), precision.signal, precision.weakest_signal, precision.conditioning);
    stage.leave();
    extend(result.entropy, stage.entropy);
    job.reach(std::ldexp(0.9, -level));
    if (level <= kLast) break;

    if (result.features == Features::intensity) {
      for (Item& item : shard.items) item.adopt_tones();
    }
    if (choosing && level == coarsest && evenly_lit(shard, samples, job)) result.features = Features::intensity;
    tolerance = std::max(level == 1 ? kFineTolerance : kCoarseTolerance, std::min(kErrorShare * 2 * precision.error, 0.2));
    const double share = std::pow(std::ldexp(precision.error, level) / kWantedError, 2);
    samples = focus(samples, precision.information.data(), share, frame.wanted(level - 1, shard.limits.anchor));
  }

  verdict.report(shard, precision, options.reference, result);
  result.grid = frame.grid();
  const Matrix output_from_anchor = shard.limits.anchor.inverse();
  for (std::size_t i = 0; i < items.size(); ++i) {
    result.starts.push_back(frame.transform(i, Matrix::Identity()));
    result.transforms.push_back(int(i) == options.reference ? result.starts[i] : frame.transform(i, shard.items[i].pose * output_from_anchor));
  }
  job.reach(1);
  return result;
}

}  // namespace congeal
