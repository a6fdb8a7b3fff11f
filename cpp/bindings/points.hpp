// Point sets between Python and the core.
#pragma once

#include "arrays.hpp"
#include "congeal/points.hpp"

namespace congeal::python {

/// `array` is (rows, 2 or 3) of aligned, native float32 or float64, and `labels` is None or packed
/// int32. Both must outlive the view.
points::PointsView to_points(const py::array& array, const py::object& labels = py::none());

/// The correspondences, as (pairs, 2).
py::array to_rows(const points::Registration& result);

/// The fields, with enumerations as their numbers.
py::dict to_fields(const points::Registration& result);

void bind_register(py::module_& module);
void bind_icp(py::module_& module);
void bind_ransac(py::module_& module);
void bind_clique(py::module_& module);
void bind_hash_index(py::module_& module);
void bind_text_rows(py::module_& module);

}  // namespace congeal::python
