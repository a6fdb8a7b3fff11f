#include "congeal/compound.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

py::dict compound_stacks(const py::list& stacks, const Doubles& world_from_index, int method,
                         bool align, std::optional<int> model, std::optional<int> reference,
                         bool reject, std::optional<bool> speckle, std::optional<double> smoothness,
                         std::optional<double> independence, std::optional<int> window, int workers,
                         const py::object& progress) {
  const std::vector<ImageView> frames = to_views(stacks, to_transforms(world_from_index));
  CompoundOptions options;
  options.method = CompoundMethod(method);
  options.align = align;
  if (model) options.model = Model(*model);
  options.reference = reference;
  options.reject = reject;
  options.speckle = speckle;
  options.smoothness = smoothness.value_or(options.smoothness);
  options.independence = independence.value_or(options.independence);
  options.window = window;
  options.execution = to_execution(workers, progress);

  CompoundResult result;
  {
    const py::gil_scoped_release unlocked;
    result = compound(frames, options);
  }
  const auto to_stack = [&](std::vector<float>& pixels) {
    const auto* owned = new std::vector<float>(std::move(pixels));
    const py::capsule owner(owned, [](void* p) { delete static_cast<std::vector<float>*>(p); });
    const Shape& shape = result.grid.shape;
    return py::array_t<float>({1, shape[0], shape[1], shape[2], frames[0].channels}, owned->data(),
                              owner);
  };
  std::vector<int> status;
  for (const Status one : result.status) status.push_back(int(one));
  using namespace py::literals;
  return py::dict("image"_a = to_stack(result.image), "noise"_a = to_stack(result.noise),
                  "offset"_a = result.offset, "scale"_a = result.scale,
                  "reference"_a = result.reference, "transforms"_a = to_matrices(result.transforms),
                  "status"_a = status, "weights"_a = result.weights, "gains"_a = result.gains,
                  "rejected"_a = result.rejected,
                  "model"_a = result.model ? int(*result.model) : -1, "speckle"_a = result.speckle);
}

}  // namespace

void bind_compound(py::module_& module) {
  module.def("compound", compound_stacks, py::arg("stacks"), py::kw_only(),
             py::arg("world_from_index"), py::arg("method"), py::arg("align"), py::arg("model"),
             py::arg("reference"), py::arg("reject"), py::arg("speckle"), py::arg("smoothness"),
             py::arg("independence"), py::arg("window"), py::arg("workers"), py::arg("progress"));
}

}  // namespace congeal::python
