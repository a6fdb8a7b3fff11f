#include "points.hpp"

#include <algorithm>
#include <cmath>

namespace congeal::python {
namespace {

bool is_finite(const Transform& transform) {
  const int side = transform.dims() + 1;
  return std::all_of(transform.data(), transform.data() + side * side,
                     [](double entry) { return std::isfinite(entry); });
}

}  // namespace

points::PointsView to_points(const py::array& array, const py::object& labels) {
  const bool is_double = array.dtype().equal(py::dtype::of<double>());
  if (array.ndim() != 2 || !(is_double || array.dtype().equal(py::dtype::of<float>()))) {
    throw py::type_error("points must be a table of float32 or float64");
  }
  points::PointsView view;
  view.data = array.data(), view.is_double = is_double;
  view.count = array.shape(0), view.dims = int(array.shape(1));
  view.strides = {array.strides(0) / array.itemsize(), array.strides(1) / array.itemsize()};
  if (!labels.is_none()) {
    using Labels = py::array_t<std::int32_t, py::array::c_style>;
    const auto codes = py::reinterpret_borrow<Labels>(labels);
    if (!py::isinstance<Labels>(labels) || codes.size() != view.count) {
      throw py::type_error("labels must be int32, one for each point");
    }
    view.labels = codes.data();
  }
  return view;
}

py::array to_rows(const points::Registration& result) {
  py::array_t<py::ssize_t> rows({py::ssize_t(result.correspondences.size()), py::ssize_t{2}});
  py::ssize_t* out = rows.mutable_data();
  for (const auto& [source, target] : result.correspondences) *out++ = source, *out++ = target;
  return std::move(rows);
}

py::dict to_fields(const points::Registration& result) {
  using namespace py::literals;
  py::object matrices = py::none(), information = py::none(), centre = py::none();
  if (result.transform && is_finite(*result.transform)) matrices = to_matrices({*result.transform});
  if (!result.information.empty()) {
    const py::ssize_t side = std::lround(std::sqrt(result.information.size()));
    information = Doubles({side, side}, result.information.data());
    centre = Doubles(py::ssize_t(result.center.size()), result.center.data());
  }
  return py::dict("status"_a = int(result.status), "matrices"_a = matrices,
                  "correspondences"_a = to_rows(result), "rmse"_a = result.rmse,
                  "overlap"_a = result.overlap, "information"_a = information, "center"_a = centre,
                  "method"_a = int(result.method), "tolerance"_a = result.tolerance,
                  "voxel_size"_a = result.voxel_size, "optimal"_a = result.optimal);
}

}  // namespace congeal::python
