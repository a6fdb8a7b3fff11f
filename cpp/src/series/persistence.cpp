#include "series/persistence.hpp"

#include "core/median.hpp"

namespace congeal::series {
namespace {

// Frames are compared in no more than about this many pixels a side, in 2-D and in 3-D.
constexpr double kSide[] = {160, 50};
constexpr double kTolerance = 0.3;

}  // namespace

double persistence(const std::vector<Probe>& probes, const Frame& frame, const Family& rigid,
                   Job& job) {
  if (rigid.size() == 0) return 1;
  const Lens lens(frame, frame.level_within(kSide[rigid.dims() - 2]), rigid);
  std::vector<double> ratios(probes.size());
  job.parallel_for(probes.size(), 40.0 * lens.samples.size(), [&](std::size_t k) {
    const Item& item = *probes[k].frame;
    const Patches own = lens.see(item);
    const Table key = key_of(lens, {{&own, Matrix::Identity()}});
    const auto agreement = [&](const Item& other) {
      const Matrix start = other.pose * item.pose.inverse();
      return refine(lens.see(other), {start}, key, nullptr, {rigid.dims()}, kTolerance).agreement;
    };
    const Agreement close = agreement(*probes[k].neighbour);
    const bool clear = close.evidence() > 2 * kBeyondChance;
    ratios[k] = clear ? agreement(*probes[k].distant).score / close.score : 1;
  });
  return median(ratios);
}

Point centre_of(const Item& item, const Frame& frame) {
  const Lattice lattice = frame.lattice(0);
  const Matrix index_from_item = (item.pose * lattice.frame_from_index).inverse();
  return map_point(index_from_item, Point::Zero()).cwiseQuotient(to_point(lattice.shape));
}

}  // namespace congeal::series
