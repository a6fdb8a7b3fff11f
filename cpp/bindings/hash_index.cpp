#include "congeal/hash_index.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

void add(points::HashIndex& index, const py::array& points, const py::object& labels, int workers) {
  const points::PointsView view = to_points(points, labels);
  const py::object no_progress = py::none();
  const Execution execution = to_execution(workers, no_progress);
  const py::gil_scoped_release unlocked;
  index.add(view, execution);
}

/// The hits as (set, rmsd, correspondences, ok), their matrices or None, and the unfinished sets.
py::tuple query(const points::HashIndex& index, const py::array& points, const py::object& labels,
                int min_matched, double time_limit, int workers, const py::object& progress) {
  const points::PointsView view = to_points(points, labels);
  const points::QueryOptions options{min_matched, time_limit, to_execution(workers, progress)};
  points::Hits found;
  {
    const py::gil_scoped_release unlocked;
    found = index.query(view, options);
  }
  py::list hits;
  std::vector<Transform> transforms;
  for (const points::Hit& hit : found.hits) {
    hits.append(py::make_tuple(hit.set, hit.rmse, to_rows(hit), hit.status == Status::ok));
    transforms.push_back(*hit.transform);
  }
  const py::object matrices = transforms.empty() ? py::object(py::none()) : to_matrices(transforms);
  return py::make_tuple(hits, matrices, found.unfinished);
}

}  // namespace

void bind_hash_index(py::module_& module) {
  using namespace py::literals;
  py::class_<points::HashIndex>(module, "HashIndex")
      .def(py::init<double>(), "tolerance"_a)
      .def("__len__", &points::HashIndex::size)
      .def("add", add, "points"_a, "labels"_a, py::kw_only(), "workers"_a)
      .def("query", query, "points"_a, "labels"_a, py::kw_only(), "min_matched"_a, "time_limit"_a,
           "workers"_a, "progress"_a);
}

}  // namespace congeal::python
