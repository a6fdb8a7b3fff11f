#include "arrays.hpp"

namespace congeal::python {

void bind_bias(py::module_&) {}

}  // namespace congeal::python
