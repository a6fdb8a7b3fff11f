#include "congeal/register.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

/// With `instances` 0, the one best pose.
py::list search(const py::array& source, const py::array& target, const py::object& source_labels,
                const py::object& target_labels, int method, int model, double tolerance,
                double voxel_size, int size, int instances, double time_limit, std::uint64_t seed,
                int workers, const py::object& progress) {
  const points::PointsView from = to_points(source, source_labels),
                           to = to_points(target, target_labels);
  const points::RegisterOptions options{points::Method(method),
                                        points::Model(model),
                                        tolerance,
                                        voxel_size,
                                        size,
                                        time_limit,
                                        seed,
                                        to_execution(workers, progress)};
  std::vector<points::Registration> results;
  {
    const py::gil_scoped_release unlocked;
    results = instances ? find_instances(from, to, instances, options)
                        : std::vector{register_points(from, to, options)};
  }
  py::list rows;
  for (const points::Registration& result : results) rows.append(to_fields(result));
  return rows;
}

}  // namespace

void bind_register(py::module_& module) {
  using namespace py::literals;
  module.def("register", search, "source"_a, "target"_a, py::kw_only(), "source_labels"_a,
             "target_labels"_a, "method"_a, "model"_a, "tolerance"_a, "voxel_size"_a, "size"_a,
             "instances"_a, "time_limit"_a, "seed"_a, "workers"_a, "progress"_a);
}

}  // namespace congeal::python
