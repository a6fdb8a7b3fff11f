#include "funnel.hpp"
#include "points.hpp"

namespace congeal::python {
void bind_blend(py::module_& module);
void bind_congeal_with(py::module_& module);
void bind_extent(py::module_& module);
void bind_one_shot(py::module_& module);
void bind_signals(py::module_& module);
void bind_layout(py::module_& module);
}  // namespace congeal::python

PYBIND11_MODULE(_core, module) {
  module.def("default_workers", congeal::default_workers);
  module.def("instruction_set", congeal::instruction_set);
  congeal::python::bind_warp(module);
  congeal::python::bind_align(module);
  congeal::python::bind_congeal(module);
  congeal::python::bind_funnel(module);
  congeal::python::bind_bias(module);
  congeal::python::bind_anchors(module);
  congeal::python::bind_compound(module);
  congeal::python::bind_blend(module);
  congeal::python::bind_congeal_with(module);
  congeal::python::bind_extent(module);
  congeal::python::bind_one_shot(module);
  congeal::python::bind_signals(module);
  congeal::python::bind_layout(module);
  congeal::python::bind_register(module);
  congeal::python::bind_icp(module);
  congeal::python::bind_ransac(module);
  congeal::python::bind_clique(module);
  congeal::python::bind_hash_index(module);
  congeal::python::bind_text_rows(module);
}
