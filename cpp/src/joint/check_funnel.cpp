// A funnel may come from a damaged file.
#include <algorithm>
#include <cmath>

#include "congeal/funnel.hpp"
#include "core/require.hpp"
#include "joint/inputs.hpp"
#include "joint/item.hpp"

namespace congeal {

void check_funnel(const Funnel& funnel) {
  const auto sound = [](bool condition, const char* what) {
    require(condition, "the funnel is damaged: its ", what);
  };
  const auto finite = [](const auto& values) {
    return std::all_of(values.begin(), values.end(),
                       [](double value) { return std::isfinite(value); });
  };
  const Frame frame = template_frame(funnel.grid, {});
  const int dims = funnel.grid.dims();
  sound(std::size_t(funnel.standard.step) < funnel.steps.size() && funnel.channels > 0,
        "steps are missing");
  sound(funnel.bounds[0] >= 0 && funnel.bounds[1] >= 0 && funnel.bounds[2] >= 1,
        "bounds are out of range");
  sound(finite(funnel.tones) &&
            (funnel.tones.empty() || funnel.tones.size() == 2 * std::size_t(funnel.channels)),
        "tones do not fit");
  if (funnel.scanner) {
    check_grid(funnel.sketch_grid, "the funnel's sketch");
    sound(funnel.sketch_grid.dims() == dims &&
              std::ptrdiff_t(funnel.sketch.size()) == funnel.sketch_grid.size(),
          "sketch does not fit");
  }
  for (const Funnel::Step& step : funnel.steps) {
    sound(step.level >= 0 && step.level < frame.levels(), "levels are out of range");
    sound(step.features > Features::automatic && step.features <= Features::given &&
              step.model >= Model::translation && step.model <= Model::homography,
          "features or models are unknown");
    sound(step.level == funnel.steps[0].level ? step.features == funnel.steps[0].features : true,
          "features change within a level");
    checked_inverse(Matrix(step.frame_from_index.data()), "the funnel's lattice");
    // No table has the template's size, so only the steps' lattices can vouch for that.
    const Lattice whole = frame.lattice(step.level),
                  own{step.shape, Matrix(step.frame_from_index.data())};
    sound(own.spacing().isApprox(whole.spacing(), 1e-3) &&
              (to_point(own.shape).array() <= to_point(whole.shape).array()).all(),
          "lattices do not fit its shape");
    checked_inverse(Matrix(step.gauge.data()), "the funnel's gauge");
    sound(int(step.prior.size()) == family_of(funnel.grid, step.model, funnel.locked).size() &&
              !step.prior.empty() && step.tolerance > 0 && step.tail > 0,
          "priors do not fit");
    Shape box = step.corners.empty() ? step.shape : step.box;
    sound(*std::min_element(box.begin(), box.end()) > 0 && to_point(box).prod() < 1e8,
          "boxes are out of range");
    box[2] = (box[2] + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock;
    const int channels =
        feature_channels(step.features, funnel.channels, box[0] > 1 ? 3 : 2, funnel.centres.size());
    const double size =
        double(volume(box)) * std::max<std::size_t>(step.corners.size(), 1) * channels;
    sound(size > 0 && step.mean.size() == size && step.weight.size() == size && finite(step.weight),
          "tables do not fit");
  }
}

}  // namespace congeal
