#include "congeal/extent.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

// A corner and a shape, or None.
py::object extent_of(const std::vector<Shape>& shapes, const Doubles& matrices, bool common) {
  const std::vector<Transform> transforms = to_transforms(matrices);
  std::optional<Extent> found;
  {
    const py::gil_scoped_release unlocked;
    found = (common ? common_extent : union_extent)(shapes, transforms);
  }
  if (!found) return py::none();
  return py::make_tuple(found->corner, found->shape);
}

}  // namespace

void bind_extent(py::module_& module) { module.def("extent", extent_of); }

}  // namespace congeal::python
