#include "congeal/clique.hpp"

#include "points.hpp"

namespace congeal::python {
namespace {

/// `adjacency` is a square array of bool.
py::tuple max_clique(const py::array& adjacency, double time_limit, int workers,
                     const py::object& progress) {
  const auto* entries = static_cast<const std::uint8_t*>(adjacency.data());
  const std::ptrdiff_t size = adjacency.shape(0);
  const std::array<std::ptrdiff_t, 2> strides{adjacency.strides(0), adjacency.strides(1)};
  const points::CliqueOptions options{time_limit, to_execution(workers, progress)};
  points::Clique found;
  {
    const py::gil_scoped_release unlocked;
    found = points::max_clique(entries, size, strides, options);
  }
  return py::make_tuple(found.vertices, found.optimal);
}

}  // namespace

void bind_clique(py::module_& module) {
  using namespace py::literals;
  module.def("max_clique", max_clique, "adjacency"_a, py::kw_only(), "time_limit"_a, "workers"_a,
             "progress"_a);
}

}  // namespace congeal::python
