#pragma once

#include "arrays.hpp"
#include "congeal/congeal.hpp"

namespace congeal::python {

py::dict to_dict(const Alignments& alignments);
py::dict to_dict(CongealResult& result);

/// A funnel as named arrays, just as they are stored.
py::dict to_arrays(Funnel& funnel);
Funnel to_funnel(const py::dict& arrays);

void bind_funnel(py::module_& module);

}  // namespace congeal::python
