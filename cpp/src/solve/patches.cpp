#include "solve/patches.hpp"

#include <cmath>

namespace congeal {

Patches::Patches(const Lattice& lattice, const Samples& samples, const Matrix& pose, int reach,
                 const Extract& extract) {
  constexpr int kRoomToMove = 4;
  const Matrix index_from_frame = lattice.frame_from_index.inverse();
  const Matrix index_from_template = index_from_frame * pose;
  patches_.reserve(samples.boxes().size());
  for (const Lattice& box : samples.boxes()) {
    const Box part = samples.whole()
                         ? Box{{}, lattice.shape}
                         : lattice.cover(box.shape, index_from_template * box.frame_from_index,
                                         reach + kRoomToMove);
    Patch& patch = patches_.emplace_back(Patch{extract(part), index_from_frame});
    patch.index_from_frame.topRows<3>() -= to_point(part.corner) * index_from_frame.row(3);
  }
}

void Patches::add(Image features) {
  const Matrix index_from_frame = features.lattice.frame_from_index.inverse();
  patches_.push_back({std::move(features), index_from_frame});
}

void Patches::sample(const Samples& samples, const Matrix& pose, float* out) const {
  for (std::size_t b = 0; b < samples.boxes().size(); ++b) {
    const Lattice& box = samples.boxes()[b];
    const Patch& patch = patches_[b];
    const Matrix patch_from_box = patch.index_from_frame * pose * box.frame_from_index;
    sample_all(patch.features, patch_from_box, box.shape, samples.size(), out + b * box.size());
  }
}

}  // namespace congeal
