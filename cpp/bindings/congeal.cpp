#include "congeal/congeal.hpp"

#include "funnel.hpp"

namespace congeal::python {
namespace {

// Enumerations cross as integers: their places in the Python layer's tuples of names.
py::dict congeal_stacks(const py::list& stacks, const Doubles& world_from_index, int model,
                        int features, int clusters, int criterion, std::optional<Shape> shape,
                        const py::list& mask, const py::list& item_masks,
                        std::optional<int> reference, const std::optional<Doubles>& init,
                        std::array<double, 3> bounds, bool scanner, int workers,
                        const py::object& progress) {
  const std::vector<ImageView> items = to_views(stacks, to_transforms(world_from_index));
  const Transform placement = items.at(0).grid.world_from_index;
  CongealOptions options;
  options.model = Model(model);
  options.features = Features(features);
  options.clusters = clusters;
  options.criterion = Criterion(criterion);
  options.shape = shape;
  if (!mask.empty()) options.mask = to_views(mask, placement).at(0);
  options.item_masks = to_views(item_masks, placement);
  options.reference = reference;
  if (init) options.init = to_transforms(*init);
  options.bounds = {bounds[0], bounds[1], bounds[2]};
  options.scanner = scanner;
  options.execution = to_execution(workers, progress);

  CongealResult result;
  {
    const py::gil_scoped_release unlocked;
    result = congeal(items, options);
  }
  return to_dict(result);
}

}  // namespace

py::dict to_dict(CongealResult& result) {
  py::dict found = to_dict(static_cast<const Alignments&>(result));
  found["entropy"] = result.entropy;
  found["features"] = int(result.features);
  found["funnel"] = to_arrays(result.funnel);
  return found;
}

void bind_congeal(py::module_& module) {
  module.def("congeal", congeal_stacks, py::arg("stacks"), py::kw_only(),
             py::arg("world_from_index"), py::arg("model"), py::arg("features"),
             py::arg("clusters"), py::arg("criterion"), py::arg("shape"), py::arg("mask"),
             py::arg("item_masks"), py::arg("reference"), py::arg("init"), py::arg("bounds"),
             py::arg("scanner") = false, py::arg("workers"), py::arg("progress"));
}

}  // namespace congeal::python
