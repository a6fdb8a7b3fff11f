// The entry to pairwise alignment. Two scans, which may be of two people, are a set like any other.
#include "pair/align.hpp"

#include "congeal/congeal.hpp"
#include "core/require.hpp"
#include "geometry/matrix.hpp"
#include "image/view.hpp"

namespace congeal {
namespace {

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
  if (!options.scanner || options.method == Method::clkn || options.method == Method::features)
    return align_images(sources, target, init, options);
  std::vector<AlignResult> results;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    Execution part = options.execution;
    if (part.progress)
      part.progress = [&](double done) { options.execution.progress((i + done) / sources.size()); };
    results.push_back(align_scan(sources[i], target, init.empty() ? nullptr : &init[i],
                                 options.model.value_or(Model::affine), part));
  }
  return results;
}

}  // namespace congeal
