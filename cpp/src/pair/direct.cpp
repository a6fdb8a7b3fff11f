#include "pair/direct.hpp"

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
                     Method method, const Rival& rival) {
  const Matrix start = reference.frame.place(input.image.grid, init);
  std::optional<Picture> picture;
  const auto prepare = [&] {
    if (reference.picture().usable()) reference.intensity();
  };
  Job(reference.execution).both(2.0 * input.image.grid.size(), prepare, [&] {
    picture.emplace(input, reference.frame, start);
  });
  const Picture& moving = *picture;
  AlignResult result;
  result.status = Status::underconstrained;
  if (!reference.picture().usable() || !moving.usable()) return result;
  const std::optional<Coarse> coarse = find_pose(reference, moving, method, rival);
  if (!coarse) return {};
  result = finish_pose(reference, moving, *coarse);
  // A fit to a few pixels can collapse, and then there is no guess to invert or to warp with.
  return result.transform && !to_matrix(*result.transform).inverse().allFinite() ? AlignResult{}
                                                                                 : result;
}

}  // namespace

AlignResult DirectAligner::align(const MaskedImage& source, const Transform* start, Method method,
                                 const Rival& rival) const {
  const Grid& grid = target.image.grid;
  if (relative_size(source.image.grid, grid, start) >= kSmallShare) {
    std::call_once(once_, [&] { shared_.emplace(target, model, network, execution); });
    return align_to(*shared_, source, start, method, rival);
  }
  const Transform back = start ? start->inverse() : Transform(grid.dims());
  AlignResult result =
      align_to({source, model, network, execution}, target, start ? &back : nullptr, method, rival);
  if (result.transform) result.transform = result.transform->inverse();
  return result;
}

}  // namespace congeal
