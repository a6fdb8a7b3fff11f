#include "points.hpp"

namespace congeal::python {

void bind_hash_index(py::module_&) {}

}  // namespace congeal::python
