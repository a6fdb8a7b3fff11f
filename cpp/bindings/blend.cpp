#include "congeal/blend.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

// `out` is a new stack of one image of the sources' type, and `valid` one of bytes. Returns the
// gains and the vignetting.
std::pair<std::vector<std::vector<double>>, double> blend_stacks(
    const py::list& stacks, const Doubles& matrices, py::array out, py::array valid,
    bool compensate, bool alpha, int order, double fill, int workers, const py::object& progress) {
  const std::vector<ImageView> images = to_views(stacks, Transform(2));
  const std::vector<Transform> transforms = to_transforms(matrices);
  const WarpOutput output{to_views(py::make_tuple(out), Transform(2)).at(0).grid,
                          out.mutable_data(), static_cast<std::uint8_t*>(valid.mutable_data())};
  const BlendOptions options{
      {Interpolation(order), fill, to_execution(workers, progress)}, compensate, alpha};
  const py::gil_scoped_release unlocked;
  const BlendResult result = blend(images, transforms, output, options);
  return {result.gains, result.vignetting};
}

}  // namespace

void bind_blend(py::module_& module) {
  module.def("blend", blend_stacks, py::arg("stacks"), py::arg("matrices"), py::arg("out"),
             py::arg("valid"), py::kw_only(), py::arg("compensate"), py::arg("alpha"),
             py::arg("order"), py::arg("fill"), py::arg("workers"), py::arg("progress"));
}

}  // namespace congeal::python
