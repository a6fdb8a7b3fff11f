#include "congeal/bias.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

py::dict debias_stacks(const py::list& stacks, const Doubles& world_from_index, bool scanner,
                       int mode, int basis, double stiffness, bool equalise, const py::list& masks,
                       int workers, const py::object& progress) {
  const std::vector<Transform> placements = to_transforms(world_from_index);
  const std::vector<ImageView> items = to_views(stacks, placements);
  BiasOptions options;
  options.mode = BiasMode(mode);
  options.basis = BiasBasis(basis);
  options.stiffness = stiffness;
  options.equalise = equalise;
  options.masks = to_views(masks, placements.at(0));
  options.scanner = scanner;
  options.execution = to_execution(workers, progress);

  // Each output is a list of stacks like the input's.
  py::list corrected, fields, used;
  std::vector<BiasOutput> outputs;
  for (const py::handle object : stacks) {
    const auto stack = py::reinterpret_borrow<py::array>(object);
    const std::vector<py::ssize_t> shape(stack.shape(), stack.shape() + stack.ndim());
    py::array_t<float> image(shape), field(shape);
    py::array_t<std::uint8_t> mask(shape);
    for (py::ssize_t i = 0; i < shape[0]; ++i) {
      outputs.push_back({image.mutable_data(i), field.mutable_data(i), mask.mutable_data(i)});
    }
    corrected.append(image);
    fields.append(field);
    used.append(mask);
  }

  std::vector<int> status;
  {
    const py::gil_scoped_release unlocked;
    for (const Status one : remove_bias(items, outputs, options)) status.push_back(int(one));
  }
  using namespace py::literals;
  return py::dict("corrected"_a = corrected, "fields"_a = fields, "masks"_a = used,
                  "status"_a = status);
}

}  // namespace

void bind_bias(py::module_& module) {
  module.def("remove_bias", debias_stacks, py::arg("stacks"), py::kw_only(),
             py::arg("world_from_index"), py::arg("scanner"), py::arg("mode"), py::arg("basis"),
             py::arg("stiffness"), py::arg("equalise"), py::arg("masks"), py::arg("workers"),
             py::arg("progress"));
}

}  // namespace congeal::python
