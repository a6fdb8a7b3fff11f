#include "series/series.hpp"

#include "joint/together.hpp"

namespace congeal {

Part fit_stretch(const std::vector<ImageView>& frames, const Grid& grid,
                 const CongealOptions& options, bool, Job& job) {
  Part part;
  static_cast<CongealResult&>(part) = fit_onto(grid, frames, options, job);
  return part;
}

void join_stretches(const std::vector<Part>& parts, const CongealOptions&, CongealResult& result) {
  result.funnel = parts[0].funnel, result.entropy = parts[0].entropy;
  result.features = parts[0].features;
}

}  // namespace congeal
