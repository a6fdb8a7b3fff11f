#include "arrays.hpp"

namespace congeal::python {

void bind_anchors(py::module_&) {}

}  // namespace congeal::python
