#include "congeal/parts.hpp"
#include "fields.hpp"
#include "funnel.hpp"

namespace congeal::python {
namespace {

// The items and options of one call. Enumerations cross as integers: their places in the Python
// layer's tuples of names.
struct Call {
  py::object progress;
  std::vector<ImageView> items;
  CongealOptions options;

  Call(const py::list& stacks, const py::kwargs& given) : progress(given["progress"]) {
    const auto placements = to_transforms(given["world_from_index"].cast<Doubles>());
    const auto read = [&](const char* name, auto& option) {
      option = given[name].cast<std::decay_t<decltype(option)>>();
    };
    items = to_views(stacks, placements);
    options.model = Model(given["model"].cast<int>());
    options.features = Features(given["features"].cast<int>());
    options.criterion = Criterion(given["criterion"].cast<int>());
    read("clusters", options.clusters), read("shape", options.shape);
    read("reference", options.reference), read("scanner", options.scanner);
    read("ordered", options.ordered), read("lock", options.lock);
    for (const ImageView& mask : to_views(given["mask"].cast<py::list>(), placements[0]))
      options.mask = mask;
    options.item_masks = to_views(given["item_masks"].cast<py::list>(), placements[0]);
    if (!given["init"].is_none()) options.init = to_transforms(given["init"].cast<Doubles>());
    const auto bounds = given["bounds"].cast<std::array<double, 3>>();
    options.set_bounds({bounds[0], bounds[1], bounds[2]});
    options.execution = to_execution(given["workers"].cast<int>(), progress);
  }
};

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release unlocked;
  return work();
}

template <class Visit>
void for_each_field(Part& part, Visit& visit) {
  visit("shape", part.grid.shape), visit("world_from_index", part.grid.world_from_index);
  visit("transforms", part.transforms), visit("starts", part.starts);
  visit("status", part.status), visit("scores", part.scores);
  visit("entropy", part.entropy), visit("features", part.features);
  visit("indices", part.indices), visit("pieces", part.pieces);
  visit("modelled", part.modelled);
  for (std::size_t k = 0; k < part.ends.size(); ++k) {
    Part::End& end = part.ends[k];
    const std::string name = "end" + std::to_string(k) + "_";
    visit(name + "piece", end.piece), visit(name + "channels", end.channels);
    visit(name + "shape", end.grid.shape), visit(name + "world", end.grid.world_from_index);
    visit(name + "place", end.place), visit(name + "pixels", end.pixels);
  }
}

py::dict from_part(Part& part) {
  Writer writer;
  for_each_field(part, writer);
  writer.arrays["ends"] = part.ends.size();
  if (!part.funnel.steps.empty()) writer.arrays["funnel"] = to_arrays(part.funnel);
  return writer.arrays;
}

Part to_part(const py::dict& arrays) {
  Part part;
  part.ends.resize(arrays["ends"].cast<std::size_t>());
  Reader reader{arrays, "part"};
  for_each_field(part, reader);
  if (arrays.contains("funnel")) part.funnel = to_funnel(arrays["funnel"]);
  return part;
}

py::dict from_lead(Lead& lead) {
  Writer writer{from_part(lead.sample)};
  writer.arrays["count"] = lead.count;
  writer("pattern", lead.pattern.values);
  return writer.arrays;
}

Lead to_lead(const py::dict& arrays) {
  Lead lead{arrays["count"].cast<std::size_t>(), to_part(arrays), {}};
  Reader{arrays, "lead"}("pattern", lead.pattern.values);
  return lead;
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
  module.def("congeal", [](const py::list& stacks, const py::kwargs& given) {
    const Call call(stacks, given);
    CongealResult result = without_gil([&] { return congeal(call.items, call.options); });
    return to_dict(result);
  });
  module.def("plan_parts", [](std::size_t count, const Shape& largest, const py::kwargs& given) {
    Grid grid;
    grid.shape = largest;
    grid.world_from_index = to_transforms(given["world_from_index"].cast<Doubles>()).at(0);
    const Plan plan = plan_parts(count, grid, Call(py::list(), given).options);
    return std::pair(plan.sample, plan.parts);
  });
  module.def("fit_sample", [](const py::list& stacks, const Indices& sample, std::size_t count,
                              const py::kwargs& given) {
    const Call call(stacks, given);
    Lead lead =
        without_gil([&] { return fit_sample(call.items, {count, sample, {}}, call.options); });
    return from_lead(lead);
  });
  module.def("fit_part", [](const py::list& stacks, const Indices& indices, const py::dict& led,
                            const py::kwargs& given) {
    const Call call(stacks, given);
    const Lead lead = to_lead(led);
    Part part = without_gil([&] { return fit_part(call.items, indices, lead, call.options); });
    return from_part(part);
  });
  module.def(
      "join_parts", [](const py::dict& led, const py::list& fitted, const py::kwargs& given) {
        const Call call(py::list(), given);
        const Lead lead = to_lead(led);
        std::vector<Part> parts;
        for (const py::handle part : fitted) parts.push_back(to_part(part.cast<py::dict>()));
        CongealResult result = without_gil([&] { return join_parts(lead, parts, call.options); });
        return to_dict(result);
      });
}

}  // namespace congeal::python
