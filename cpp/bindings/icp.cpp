#include "congeal/icp.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

points::Target prepare(const py::array& array, std::optional<double> voxel_size, int workers) {
  const points::PointsView view = to_points(array);
  const py::object silent = py::none();
  const py::gil_scoped_release unlocked;
  return points::Target(view, voxel_size, to_execution(workers, silent));
}

py::dict refine(const py::array& source, const py::object& target,
                const std::optional<Doubles>& init, int model, unsigned lock,
                std::optional<double> voxel_size, int sampling, int samples, int matching,
                int weighting, double max_distance, double trim, int metric, int minimiser,
                bool coarse_to_fine, int max_iterations, double time_limit, std::uint64_t seed,
                int workers, const py::object& progress) {
  const points::IcpOptions options{points::Model(model),
                                   lock,
                                   voxel_size,
                                   points::Sampling(sampling),
                                   samples,
                                   points::Matching(matching),
                                   points::Weighting(weighting),
                                   max_distance,
                                   trim,
                                   points::Metric(metric),
                                   points::Minimiser(minimiser),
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
  return to_fields(py::isinstance<points::Target>(target)
                       ? onto(target.cast<const points::Target&>())
                       : onto(to_points(py::reinterpret_borrow<py::array>(target))));
}

}  // namespace

void bind_icp(py::module_& module) {
  using namespace py::literals;
  py::class_<points::Target>(module, "Target")
      .def(py::init(&prepare))
      .def("voxel_size", &points::Target::voxel_size);
  module.def("icp", refine, "source"_a, "target"_a, py::kw_only(), "init"_a, "model"_a, "lock"_a,
             "voxel_size"_a, "sampling"_a, "samples"_a, "matching"_a, "weighting"_a,
             "max_distance"_a, "trim"_a, "metric"_a, "minimiser"_a, "coarse_to_fine"_a,
             "max_iterations"_a, "time_limit"_a, "seed"_a, "workers"_a, "progress"_a);
}

}  // namespace congeal::python
