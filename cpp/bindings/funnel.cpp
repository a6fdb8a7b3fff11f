#include "funnel.hpp"

#include "fields.hpp"

namespace congeal::python {
namespace {

// Calls visit(name, member) for each member that is stored. The names are the file format's.
template <class Visit>
void for_each_field(Funnel& funnel, Visit& visit) {
  Funnel::Standard& standard = funnel.standard;
  visit("shape", funnel.grid.shape), visit("world_from_index", funnel.grid.world_from_index);
  visit("channels", funnel.channels), visit("two_level", funnel.two_level);
  visit("scanner", funnel.scanner), visit("bounds", funnel.bounds), visit("tones", funnel.tones);
  visit("locked", funnel.locked), visit("staggered", funnel.staggered);
  visit("centres", funnel.centres), visit("sharpness", funnel.sharpness);
  visit("sketch", funnel.sketch), visit("sketch_shape", funnel.sketch_grid.shape);
  visit("sketch_world_from_index", funnel.sketch_grid.world_from_index);
  visit("judged_step", standard.step), visit("least_score", standard.least_score);
  visit("least_evidence", standard.least_evidence), visit("least_slope", standard.least_slope);
  visit("usual_score", standard.score), visit("usual_evidence", standard.evidence);
  visit("coherent", standard.coherent), visit("constrained", standard.constrained);
  for (std::size_t k = 0; k < funnel.steps.size(); ++k) {
    Funnel::Step& step = funnel.steps[k];
    const auto field = [&](const char* name, auto& member) {
      visit("step" + std::to_string(k) + "_" + name, member);
    };
    field("level", step.level), field("model", step.model), field("features", step.features);
    field("shape", step.shape), field("box", step.box), field("corners", step.corners);
    field("frame_from_index", step.frame_from_index), field("gauge", step.gauge);
    field("mean", step.mean), field("weight", step.weight), field("prior", step.prior);
    field("tail", step.tail), field("tolerance", step.tolerance);
  }
}

py::dict funnel_stacks(const py::list& stacks, const py::dict& arrays,
                       const Doubles& world_from_index, const py::list& item_masks,
                       const std::optional<Doubles>& init, int workers,
                       const py::object& progress) {
  const std::vector<ImageView> items = to_views(stacks, to_transforms(world_from_index));
  const Funnel funnel = to_funnel(arrays);
  FunnelOptions options;
  options.item_masks = to_views(item_masks, funnel.grid.world_from_index);
  if (init) options.init = to_transforms(*init);
  options.execution = to_execution(workers, progress);
  Alignments result;
  {
    const py::gil_scoped_release unlocked;
    result = align_to_funnel(items, funnel, options);
  }
  return to_dict(result);
}

}  // namespace

py::dict to_dict(const Alignments& result) {
  std::vector<int> status;
  for (const Status one : result.status) status.push_back(int(one));
  using namespace py::literals;
  return py::dict("shape"_a = result.grid.shape,
                  "world_from_index"_a = to_matrices({result.grid.world_from_index})[py::int_(0)],
                  "transforms"_a = to_matrices(result.transforms),
                  "starts"_a = to_matrices(result.starts), "status"_a = status,
                  "scores"_a = result.scores);
}

Funnel to_funnel(const py::dict& arrays) {
  Funnel funnel;
  while (arrays.contains("step" + std::to_string(funnel.steps.size()) + "_level"))
    funnel.steps.emplace_back();
  Reader reader{arrays, "funnel"};
  std::size_t steps;
  reader("steps", steps);
  if (steps != funnel.steps.size())
    throw py::value_error("the funnel is damaged: steps are missing");
  for_each_field(funnel, reader);
  return funnel;
}

py::dict to_arrays(Funnel& funnel) {
  Writer writer;
  std::size_t steps = funnel.steps.size();
  writer("steps", steps);
  for_each_field(funnel, writer);
  return writer.arrays;
}

void bind_funnel(py::module_& module) {
  module.def("align_to_funnel", funnel_stacks, py::arg("stacks"), py::arg("funnel"), py::kw_only(),
             py::arg("world_from_index"), py::arg("item_masks"), py::arg("init"),
             py::arg("workers"), py::arg("progress"));
  module.def("check_funnel", [](const py::dict& arrays) { check_funnel(to_funnel(arrays)); });
}

}  // namespace congeal::python
