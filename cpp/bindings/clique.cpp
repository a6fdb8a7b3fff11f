#include "points.hpp"

namespace congeal::python {

void bind_clique(py::module_&) {}

}  // namespace congeal::python
