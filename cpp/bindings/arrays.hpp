// Between Python's objects and the core's. The Python layer has put every image in the shape
// (planes, rows, cols, channels), aligned and in native byte order.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"

namespace congeal::python {

namespace py = pybind11;
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

/// Views of every image in a list of stacks, each of shape (count, planes, rows, cols, channels).
/// None stands for one view with no data. The list must outlive them.
std::vector<ImageView> to_views(const py::list& stacks, const Transform& world_from_index);
/// The same with one grid for all the stacks, or one for each.
std::vector<ImageView> to_views(const py::list& stacks,
                                const std::vector<Transform>& world_from_index);

/// To and from arrays of shape (count, dims + 1, dims + 1).
std::vector<Transform> to_transforms(const Doubles& matrices);
Doubles to_matrices(const std::vector<Transform>& transforms);

/// Reports to `progress`, unless it is None, and lets Ctrl-C through. `progress` must outlive it.
Execution to_execution(int workers, const py::object& progress);

void bind_warp(py::module_& module);
void bind_align(py::module_& module);
void bind_congeal(py::module_& module);
void bind_bias(py::module_& module);
void bind_anchors(py::module_& module);
void bind_compound(py::module_& module);

}  // namespace congeal::python
