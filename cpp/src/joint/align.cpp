// The entry to pairwise alignment. Two scans, which may be of two people, are a set like any other.
#include "pair/align.hpp"

#include <algorithm>
#include <atomic>

#include "congeal/congeal.hpp"
#include "core/require.hpp"
#include "geometry/matrix.hpp"
#include "image/view.hpp"
#include "joint/inputs.hpp"
#include "sensor/pattern.hpp"

namespace congeal {
namespace {

// A pattern holds a fit to less than this many pixels, if only across its stripes.
constexpr double kHeld = 2;
// Or it draws the fit back to less than this many, where neither layer has this score.
constexpr double kDrawn = 12, kGoodScore = 0.9;
// A pattern is in every frame of its sensor, so a few of many suspects tell whether there is one.
constexpr std::size_t kFewestTried = 3, kOneIn = 32;

void check(const MaskedImage& input, const std::string& name) {
  check_view(input.image, "the " + name);
  if (input.mask.data) check_window(input.mask, input.image.grid.shape, name + "_mask");
}

void check(const std::vector<MaskedImage>& sources, const MaskedImage& target,
           const std::vector<Transform>& init, const AlignOptions& options) {
  const int dims = target.image.grid.dims();
  check(target, "target");
  require(init.empty() || init.size() == sources.size(), "init has ", init.size(),
          " transforms for ", sources.size(), " sources");
  require(options.method != Method::clkn || dims == 2, "method \"clkn\" is for 2-D images");
  require(options.method != Method::features || dims == 2,
          "method \"features\" is for 2-D images; for volumes use \"lk\"");
  require(options.method != Method::features || init.empty(),
          "method \"features\" takes no init; leave it out, or use \"auto\"");
  for (std::size_t i = 0; i < sources.size(); ++i) {
    check(sources[i], "source");
    require(
        sources[i].image.grid.dims() == dims && sources[i].image.channels == target.image.channels,
        "a source and the target differ in dimension or in channels");
    if (init.empty()) continue;
    require(init[i].dims() == dims, "init is not ", dims, "-D");
    checked_inverse(to_matrix(init[i]), "init");
  }
}

AlignResult align_scan(const MaskedImage& source, const MaskedImage& target, const Transform* init,
                       Model model, const Execution& execution) {
  CongealOptions pair;
  pair.model = model, pair.execution = execution, pair.scanner = true;
  pair.reference = 0, pair.item_masks = {target.mask, source.mask};
  if (init) pair.init = {Transform(init->dims()), *init};
  const CongealResult set = congeal({target.image, source.image}, pair);
  return {set.status[1], set.transforms[1], set.scores[1], Method::lk};
}

// Whether a pattern fixed to the sensor could be behind this result.
bool is_suspect(const AlignResult& result, const Shape& shape) {
  if (result.status != Status::ok) return true;
  const Matrix motion = to_matrix(*result.transform);
  Point most = Point::Zero();
  for (const double y : {0.25, 0.75}) {
    for (const double x : {0.25, 0.75}) {
      const Point at = to_point(shape).cwiseProduct(Point(0.5, y, x)) - Point::Constant(0.5);
      most = most.cwiseMax((map_point(motion, at) - at).cwiseAbs());
    }
  }
  return most.tail<2>().minCoeff() < kHeld ||
         (most.maxCoeff() < kDrawn && result.score < kGoodScore);
}

// The pair aligned anew, if they prove to share a pattern.
std::optional<AlignResult> align_behind_pattern(const MaskedImage& source,
                                                const MaskedImage& target,
                                                const std::vector<Transform>& init,
                                                AlignOptions options) {
  Job job(options.execution = kOneThread);
  const std::vector<ImageView> pair{source.image, target.image}, masks{source.mask, target.mask};
  const Pattern pattern = find_pattern(pair, masks, options.model.value_or(Model::homography), job);
  if (pattern.values.empty()) return {};
  const Cleared cleared = clear(pair, masks, pattern, job);
  return align_images({{cleared.views[0], source.mask}}, {cleared.views[1], target.mask}, init,
                      options)[0];
}

std::vector<AlignResult> align_frames(const std::vector<MaskedImage>& sources,
                                      const MaskedImage& target, const std::vector<Transform>& init,
                                      const AlignOptions& options) {
  std::vector<AlignResult> results = align_images(sources, target, init, options);
  std::vector<std::size_t> suspects;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (is_suspect(results[i], target.image.grid.shape)) suspects.push_back(i);
  }
  Job job(options.execution);
  job.reach(1);
  // Tries every `step`-th suspect, from the last, and returns whether any had a pattern.
  const auto mend = [&](std::size_t step) {
    std::atomic<bool> found = false;
    job.parallel_for((suspects.size() + step - 1) / step, 1e5, [&](std::size_t k) {
      const std::size_t i = suspects[suspects.size() - 1 - k * step];
      const auto own = init.empty() ? init : std::vector{init[i]};
      if (const auto anew = align_behind_pattern(sources[i], target, own, options))
        results[i] = *anew, found = true;
    });
    return found.load();
  };
  const std::size_t step = std::clamp<std::size_t>(suspects.size() / kFewestTried, 1, kOneIn);
  if (mend(step) && step > 1) mend(1);
  return results;
}

}  // namespace

AlignResult align(const MaskedImage& source, const MaskedImage& target,
                  const std::optional<Transform>& init, const AlignOptions& options) {
  return align_many({source}, target, init ? std::vector{*init} : std::vector<Transform>{},
                    options)[0];
}

std::vector<AlignResult> align_many(const std::vector<MaskedImage>& sources,
                                    const MaskedImage& target, const std::vector<Transform>& init,
                                    const AlignOptions& options) {
  check(sources, target, init, options);
  if (!options.scanner) return align_frames(sources, target, init, options);
  if (options.method == Method::clkn || options.method == Method::features)
    return align_images(sources, target, init, options);
  std::vector<AlignResult> results;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const double count = double(sources.size());
    results.push_back(align_scan(sources[i], target, start_of(init, i),
                                 options.model.value_or(Model::affine),
                                 part_of(options.execution, i / count, (i + 1) / count)));
  }
  return results;
}

}  // namespace congeal
