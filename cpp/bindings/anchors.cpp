#include "congeal/anchors.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

using namespace py::literals;
using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;

py::tuple to_python(const std::vector<Sighting>& sightings) {
  py::list points, scores, found;
  for (const Sighting& one : sightings)
    points.append(one.point), scores.append(one.score), found.append(one.found);
  return py::make_tuple(points, scores, found);
}

// Anchors cross as a dictionary of arrays and numbers, which is also what is stored.
py::dict to_python(const Anchors& anchors) {
  std::vector<Position> points;
  std::vector<double> scores;
  std::vector<float> windows;
  for (const Anchor& anchor : anchors.anchors) {
    points.push_back(anchor.point), scores.push_back(anchor.score);
    windows.insert(windows.end(), anchor.window.begin(), anchor.window.end());
  }
  return py::dict(
      "points"_a = points, "scores"_a = scores,
      "windows"_a = Floats(windows.size(), windows.data()), "side"_a = anchors.side,
      "shape"_a = anchors.grid.shape,
      "mean"_a = Floats(anchors.mean_grid.shape, anchors.mean.data()),
      "grids"_a = to_matrices({anchors.grid.world_from_index, anchors.mean_grid.world_from_index}),
      "scanner"_a = anchors.scanner);
}

Anchors to_anchors(const py::dict& fields) {
  Anchors anchors;
  const auto points = fields["points"].cast<std::vector<Position>>();
  const auto scores = fields["scores"].cast<std::vector<double>>();
  const auto windows = fields["windows"].cast<Floats>(), mean = fields["mean"].cast<Floats>();
  for (std::size_t k = 0; k < points.size(); ++k) {
    const std::size_t size = windows.size() / points.size();
    const float* first = windows.data() + k * size;
    anchors.anchors.push_back({points[k], scores.at(k), {first, first + size}});
  }
  const std::vector<Transform> grids = to_transforms(fields["grids"].cast<Doubles>());
  anchors.grid.shape = fields["shape"].cast<Shape>();
  anchors.grid.world_from_index = grids.at(0);
  anchors.side = fields["side"].cast<int>();
  anchors.mean_grid.shape = mean.attr("shape").cast<Shape>();
  anchors.mean_grid.world_from_index = grids.at(1);
  anchors.mean.assign(mean.data(), mean.data() + mean.size());
  anchors.scanner = fields["scanner"].cast<bool>();
  return anchors;
}

py::tuple find_in_stacks(const py::list& stacks, const Doubles& world_from_index, bool scanner,
                         int count, std::optional<double> window, const py::list& mask,
                         const std::vector<Position>& points, int workers,
                         const py::object& progress) {
  const Transform placement = to_transforms(world_from_index).at(0);
  const std::vector<ImageView> items = to_views(stacks, placement);
  AnchorOptions options{count, window, {}, points, scanner, to_execution(workers, progress)};
  if (!mask.empty()) options.mask = to_views(mask, placement).at(0);

  AnchorResult result;
  {
    const py::gil_scoped_release unlocked;
    result = find_anchors(items, options);
  }
  py::list sightings;
  for (const auto& of_item : result.sightings) sightings.append(to_python(of_item));
  return py::make_tuple(to_python(result.anchors), sightings);
}

py::tuple locate_in_stack(const py::dict& fields, const py::list& stack,
                          const Doubles& world_from_index, int workers,
                          const py::object& progress) {
  const Anchors anchors = to_anchors(fields);
  const ImageView image = to_views(stack, to_transforms(world_from_index).at(0)).at(0);
  const Execution execution = to_execution(workers, progress);
  Location location;
  {
    const py::gil_scoped_release unlocked;
    location = locate_anchors(anchors, image, execution);
  }
  py::object matrix = py::none();
  if (location.transform) matrix = to_matrices({*location.transform})[py::int_(0)];
  return py::make_tuple(int(location.status), matrix, to_python(location.sightings));
}

}  // namespace

void bind_anchors(py::module_& module) {
  module.def("find_anchors", find_in_stacks, "stacks"_a, py::kw_only(), "world_from_index"_a,
             "scanner"_a, "count"_a, "window"_a, "mask"_a, "points"_a, "workers"_a, "progress"_a);
  module.def("locate_anchors", locate_in_stack, "anchors"_a, "stack"_a, py::kw_only(),
             "world_from_index"_a, "workers"_a, "progress"_a);
}

}  // namespace congeal::python
