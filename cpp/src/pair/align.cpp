#include "pair/align.hpp"

#include "image/defects.hpp"
#include "pair/features.hpp"

namespace congeal {
namespace {

AlignResult align_one(const MaskedImage& source, const Transform* start, Method method,
                      const DirectAligner& direct, const KeypointAligner& keypoints) {
  KeypointAligner::Attempt attempt(keypoints, source);
  if (method == Method::features) {
    attempt.reach(KeypointAligner::kSearches);
    return attempt.result;
  }
  if (method != Method::automatic || source.image.grid.dims() == 3)
    return direct.align(source, start, method);

  const AlignResult result = direct.align(source, start, method, [&] { return attempt.reach(1); });
  if (result.status == Status::ok) return result;
  if (attempt.reach(KeypointAligner::kSearches)) return attempt.result;
  // A fit that keypoints agree on is the better guess.
  return attempt.result.transform && result.status != Status::underconstrained ? attempt.result
                                                                               : result;
}

std::vector<AlignResult> align_each(const std::vector<MaskedImage>& sources,
                                    const MaskedImage& target, const std::vector<Transform>& init,
                                    const AlignOptions& options) {
  const int dims = target.image.grid.dims();
  const DirectAligner direct(target,
                             options.model.value_or(dims == 2 ? Model::homography : Model::affine),
                             options.network ? *options.network : Network::shipped(),
                             {sources.size() == 1 ? options.execution.workers : 1, {}});
  const KeypointAligner keypoints(direct);
  std::vector<AlignResult> results(sources.size());
  Job job(options.execution);
  job.parallel_for(
      sources.size(), 1e5,
      [&](std::size_t i) {
        const Transform* start = init.empty() ? nullptr : &init[i];
        results[i] = align_one(sources[i], start, options.method, direct, keypoints);
      },
      Job::Counts::yes);
  job.reach(1);
  return results;
}

}  // namespace

std::vector<AlignResult> align_images(const std::vector<MaskedImage>& sources,
                                      const MaskedImage& target, const std::vector<Transform>& init,
                                      const AlignOptions& options) {
  std::vector<ImageView> views{target.image};
  for (const MaskedImage& source : sources) views.push_back(source.image);
  const std::optional<Box> inside = sources.empty() ? std::nullopt : inside_padding(views);
  if (!inside) return align_each(sources, target, init, options);

  // A border that the images share would hold them in place.
  const Transform from_cut =
      to_transform(translation(to_point(inside->corner)), target.image.grid.dims());
  const Transform to_cut = from_cut.inverse();
  std::vector<MaskedImage> parts;
  std::vector<Transform> starts;
  for (const MaskedImage& source : sources) parts.push_back(crop(source, *inside));
  for (const Transform& start : init) starts.push_back(to_cut * start * from_cut);
  std::vector<AlignResult> results = align_each(parts, crop(target, *inside), starts, options);
  for (AlignResult& result : results) {
    if (result.transform) result.transform = from_cut * *result.transform * to_cut;
  }
  return results;
}

}  // namespace congeal
