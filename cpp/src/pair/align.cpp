#include "pair/align.hpp"

#include "image/defects.hpp"
#include "pair/fine.hpp"

namespace congeal {
namespace {

// A source with less than this share of the target's pixels takes the part of the reference, whose
// samples should nearly all fall on the other image.
constexpr double kSmallShare = 0.7;

// The share of the target's area that the source covers at its start, were it all in view.
double relative_size(const Grid& source, const Grid& target, const Transform* init) {
  const Matrix map =
      init ? to_matrix(*init)
           : to_matrix(target.world_from_index).inverse() * to_matrix(source.world_from_index);
  const double depth = map.row(3).dot((to_point(source.shape) / 2).homogeneous());
  return std::abs(map.determinant() / std::pow(depth, source.dims() + 1)) * source.size() /
         target.size();
}

// From the moving image to the reference.
AlignResult align_to(const Reference& reference, const MaskedImage& input, const Transform* init,
                     Method method) {
  const Picture moving(input, reference.frame, reference.frame.place(input.image.grid, init));
  AlignResult result;
  result.status = Status::underconstrained;
  if (!reference.picture.usable() || !moving.usable()) return result;
  return finish_pose(reference, moving, find_pose(reference, moving, method));
}

std::vector<AlignResult> align_each(const std::vector<MaskedImage>& sources,
                                    const MaskedImage& target, const std::vector<Transform>& init,
                                    const AlignOptions& options) {
  const int dims = target.image.grid.dims();
  const Model model = options.model.value_or(dims == 2 ? Model::homography : Model::affine);
  const Network& network = options.network ? *options.network : Network::shipped();

  std::once_flag once;
  std::optional<Reference> shared;
  std::vector<AlignResult> results(sources.size());
  Job job(options.execution);
  job.parallel_for(
      sources.size(), 1e5,
      [&](std::size_t i) {
        const Transform* start = init.empty() ? nullptr : &init[i];
        if (relative_size(sources[i].image.grid, target.image.grid, start) >= kSmallShare) {
          std::call_once(once, [&] { shared.emplace(target, model, network); });
          results[i] = align_to(*shared, sources[i], start, options.method);
          return;
        }
        const Transform back = start ? start->inverse() : Transform(dims);
        results[i] =
            align_to({sources[i], model, network}, target, start ? &back : nullptr, options.method);
        if (results[i].transform) results[i].transform = results[i].transform->inverse();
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
  const auto cut = [&](const MaskedImage& one) {
    return MaskedImage{crop(one.image, *inside), crop(one.mask, *inside)};
  };
  const Transform from_cut =
      to_transform(translation(to_point(inside->corner)), target.image.grid.dims());
  const Transform to_cut = from_cut.inverse();
  std::vector<MaskedImage> parts;
  std::vector<Transform> starts;
  for (const MaskedImage& source : sources) parts.push_back(cut(source));
  for (const Transform& start : init) starts.push_back(to_cut * start * from_cut);
  std::vector<AlignResult> results = align_each(parts, cut(target), starts, options);
  for (AlignResult& result : results) {
    if (result.transform) result.transform = from_cut * *result.transform * to_cut;
  }
  return results;
}

}  // namespace congeal
