#include "congeal/warp.hpp"

#include "arrays.hpp"
#include "congeal/mean.hpp"

namespace congeal::python {
namespace {

// `out` is a new stack of the sources' type, and `valid` None or a new stack of bytes.
void warp_stacks(const py::list& stacks, const Doubles& matrices, const py::array& out,
                 const py::object& valid, int order, double fill, int workers,
                 const py::object& progress) {
  const std::vector<Transform> transforms = to_transforms(matrices);
  const Transform identity(transforms.at(0).dims());
  const std::vector<ImageView> sources = to_views(stacks, identity);
  const std::vector<ImageView> outputs = to_views(py::make_tuple(valid, out), identity);
  const WarpOutput output{outputs.back().grid, const_cast<void*>(out.data()),
                          static_cast<std::uint8_t*>(const_cast<void*>(outputs[0].data))};
  const WarpOptions options{Interpolation(order), fill, to_execution(workers, progress)};
  const py::gil_scoped_release unlocked;
  warp(sources, transforms, output, options);
}

std::vector<ImageView> chosen_views(const py::list& stacks,
                                    const std::vector<std::size_t>& chosen) {
  const std::vector<ImageView> all = to_views(stacks, Transform(3));
  std::vector<ImageView> views;
  for (std::size_t k = 0; k < chosen.size() && !all.empty(); ++k)
    views.push_back(all.at(chosen[k]));
  return views;
}

template <class Real>
void mean_of_stacks(const py::list& stacks, const py::list& valid,
                    const std::vector<std::size_t>& chosen,
                    py::array_t<Real, py::array::c_style> out, int workers) {
  const auto images = chosen_views(stacks, chosen), masks = chosen_views(valid, chosen);
  const py::object no_progress = py::none();
  const Execution execution = to_execution(workers, no_progress);
  Real* mean = out.mutable_data();
  const py::gil_scoped_release unlocked;
  mean_image(images, masks, mean, execution);
}

void add_stacks(const py::list& stacks, const py::list& valid,
                const std::vector<std::size_t>& chosen, const std::vector<double>& gains,
                py::array_t<double, py::array::c_style> sum,
                py::array_t<std::uint32_t, py::array::c_style> seen, int workers) {
  const auto images = chosen_views(stacks, chosen), masks = chosen_views(valid, chosen);
  const py::object no_progress = py::none();
  const Execution execution = to_execution(workers, no_progress);
  double* sums = sum.mutable_data();
  std::uint32_t* counts = seen.mutable_data();
  const py::gil_scoped_release unlocked;
  add_images(images, masks, gains, sums, counts, execution);
}

}  // namespace

void bind_warp(py::module_& module) {
  module.def("warp", warp_stacks);
  module.def("mean_image", mean_of_stacks<float>);
  module.def("mean_image", mean_of_stacks<double>);
  module.def("add_images", add_stacks);
  module.def("body_brightness", [](const py::list& stacks, const std::vector<std::size_t>& chosen) {
    std::vector<double> levels;
    for (const ImageView& scan : chosen_views(stacks, chosen))
      levels.push_back(body_brightness(scan));
    return levels;
  });
}

}  // namespace congeal::python
