#include "arrays.hpp"
#include "congeal/mosaic.hpp"

namespace congeal::python {
namespace {

using Positions = std::vector<std::array<double, 2>>;

py::dict lay_out_stacks(const py::list& stacks, int model, std::optional<int> reference,
                        const std::optional<Positions>& positions, int workers,
                        const py::object& progress) {
  const std::vector<ImageView> images = to_views(stacks, Transform(2));
  const MosaicOptions options{Model(model), reference, positions.value_or(Positions()),
                              to_execution(workers, progress)};
  MosaicLayout layout;
  {
    const py::gil_scoped_release unlocked;
    layout = lay_out(images, options);
  }
  std::vector<int> status;
  for (const Status one : layout.status) status.push_back(int(one));
  using namespace py::literals;
  return py::dict("shape"_a = py::make_tuple(layout.grid.shape[1], layout.grid.shape[2]),
                  "transforms"_a = to_matrices(layout.transforms), "status"_a = status,
                  "placed"_a = layout.placed, "groups"_a = layout.groups,
                  "scores"_a = layout.scores, "reference"_a = layout.reference);
}

}  // namespace

void bind_layout(py::module_& module) {
  module.def("lay_out", lay_out_stacks, py::arg("stacks"), py::kw_only(), py::arg("model"),
             py::arg("reference"), py::arg("positions"), py::arg("workers"), py::arg("progress"));
}

}  // namespace congeal::python
