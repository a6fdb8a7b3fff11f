#include "points.hpp"

namespace congeal::python {

void bind_ransac(py::module_&) {}

}  // namespace congeal::python
