#pragma once

#include "arrays.hpp"
#include "congeal/funnel.hpp"

namespace congeal::python {

py::dict to_dict(const Alignments& alignments);

/// A funnel as named arrays, just as they are stored.
py::dict to_arrays(Funnel& funnel);

void bind_funnel(py::module_& module);

}  // namespace congeal::python
