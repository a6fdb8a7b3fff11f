#include "arrays.hpp"

PYBIND11_MODULE(_core, module) {
  module.def("default_workers", congeal::default_workers);
  module.def("instruction_set", congeal::instruction_set);
  congeal::python::bind_warp(module);
  congeal::python::bind_align(module);
  congeal::python::bind_congeal(module);
}
