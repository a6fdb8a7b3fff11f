#include "congeal/icp.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

using namespace points;

Target prepare(const py::array& array, std::optional<double> voxel_size, int workers) {
  const PointsView view = to_points(array);
  const py::object silent = py::none();
  const py::gil_scoped_release unlocked;
  return Target(view, voxel_size, to_execution(workers, silent));
}

py::dict refine(const py::array& source, const py::object& target,
                const std::optional<Doubles>& init, int motion, unsigned lock,
                std::optional<double> voxel_size, int sampling, int samples, int matching,
                int weighting, double max_distance, double trim, int metric, int minimiser,
                bool coarse_to_fine, int max_iterations, double time_limit, std::uint64_t seed,
                int workers, const py::object& progress) {
  const IcpOptions options{Motion(motion),
                           lock,
                           voxel_size,
                           Selection(sampling),
                           samples,
                           Matching(matching),
                           Weighting(weighting),
                           max_distance,
                           trim,
                           Metric(metric),
                           Minimiser(minimiser),
                           coarse_to_fine,
                           max_iterations,
                           time_limit,
                           seed,
                           to_execution(workers, progress)};
  std::optional<Transform> start;
  if (init) start = to_transforms(*init).at(0);
  const auto onto = [&, moving = to_points(source)](const auto& fixed) {
    const py::gil_scoped_release unlocked;
    return icp(moving, fixed, start, options);
  };
  return to_fields(py::isinstance<Target>(target)
                       ? onto(target.cast<const Target&>())
                       : onto(to_points(py::reinterpret_borrow<py::array>(target))));
}

}  // namespace

void bind_icp(py::module_& module) {
  using namespace py::literals;
  py::class_<Target>(module, "Target")
      .def(py::init(&prepare))
      .def("voxel_size", &Target::voxel_size);
  module.def("icp", refine, "source"_a, "target"_a, py::kw_only(), "init"_a, "motion"_a, "lock"_a,
             "voxel_size"_a, "sampling"_a, "samples"_a, "matching"_a, "weighting"_a,
             "max_distance"_a, "trim"_a, "metric"_a, "minimiser"_a, "coarse_to_fine"_a,
             "max_iterations"_a, "time_limit"_a, "seed"_a, "workers"_a, "progress"_a);
}

}  // namespace congeal::python
