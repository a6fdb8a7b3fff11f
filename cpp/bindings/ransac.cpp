#include "congeal/ransac.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

py::dict fit(const py::array& source, const py::array& target, int model, double threshold,
             const std::optional<Doubles>& quality, double confidence, std::int64_t max_iterations,
             double time_limit, std::uint64_t seed, int workers, const py::object& progress) {
  const points::PointsView from = to_points(source), to = to_points(target);
  if (quality && (quality->ndim() != 1 || quality->size() != from.count)) {
    throw py::value_error("quality must have one number for each row of source");
  }
  const points::RansacOptions options{points::Model(model),
                                      threshold,
                                      quality ? quality->data() : nullptr,
                                      confidence,
                                      max_iterations,
                                      time_limit,
                                      seed,
                                      to_execution(workers, progress)};
  points::Registration result;
  {
    const py::gil_scoped_release unlocked;
    result = ransac(from, to, options);
  }
  return to_fields(result);
}

}  // namespace

void bind_ransac(py::module_& module) {
  using namespace py::literals;
  module.def("ransac", fit, "source"_a, "target"_a, "model"_a, "threshold"_a, "quality"_a,
             "confidence"_a, "max_iterations"_a, "time_limit"_a, "seed"_a, "workers"_a,
             "progress"_a);
}

}  // namespace congeal::python
