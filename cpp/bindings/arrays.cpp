#include "arrays.hpp"

#include <algorithm>
#include <climits>

namespace congeal::python {
namespace {

PixelType pixel_type(const py::dtype& dtype) {
  for (int code = 0; code <= int(PixelType::f64); ++code) {
    const auto matches = [&](auto zero) { return dtype.equal(py::dtype::of<decltype(zero)>()); };
    if (with_pixel_type(PixelType(code), matches)) return PixelType(code);
  }
  throw py::type_error("pixels must be integers or floats");
}

}  // namespace

std::vector<ImageView> to_views(const py::list& stacks, const Transform& world_from_index) {
  return to_views(stacks, std::vector{world_from_index});
}

std::vector<ImageView> to_views(const py::list& stacks,
                                const std::vector<Transform>& world_from_index) {
  std::vector<ImageView> views;
  for (std::size_t k = 0; k < stacks.size(); ++k) {
    const py::object object = stacks[k];
    if (object.is_none()) {
      views.emplace_back();
      continue;
    }
    const auto stack = py::reinterpret_borrow<py::array>(object);
    if (!py::isinstance<py::array>(object) || stack.ndim() != 5) {
      throw py::type_error("a stack must be an array of 5 axes");
    }
    if (views.empty()) views.reserve(stack.shape(0));
    const auto length = [&](int axis) {
      return int(std::min<py::ssize_t>(stack.shape(axis), INT_MAX));
    };
    ImageView view;
    view.type = pixel_type(stack.dtype());
    view.grid.shape = {length(1), length(2), length(3)};
    view.grid.world_from_index = world_from_index.at(world_from_index.size() > 1 ? k : 0);
    view.channels = length(4);
    for (int a = 0; a < 4; ++a) view.strides[a] = stack.strides(a + 1) / stack.itemsize();
    for (py::ssize_t i = 0; i < stack.shape(0); ++i) {
      view.data = static_cast<const char*>(stack.data()) + i * stack.strides(0);
      views.push_back(view);
    }
  }
  return views;
}

std::vector<Transform> to_transforms(const Doubles& matrices) {
  if (matrices.ndim() != 3 || matrices.shape(1) != matrices.shape(2)) {
    throw py::type_error("transforms must be a stack of square matrices");
  }
  std::vector<Transform> transforms;
  for (py::ssize_t i = 0; i < matrices.shape(0); ++i) {
    transforms.emplace_back(int(matrices.shape(1)) - 1, matrices.data(i));
  }
  return transforms;
}

Doubles to_matrices(const std::vector<Transform>& transforms) {
  const py::ssize_t side = transforms.at(0).dims() + 1;
  Doubles matrices({py::ssize_t(transforms.size()), side, side});
  double* out = matrices.mutable_data();
  for (const Transform& transform : transforms)
    out = std::copy_n(transform.data(), side * side, out);
  return matrices;
}

Execution to_execution(int workers, const py::object& progress) {
  return {workers, [&progress](double fraction) {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!progress.is_none()) progress(fraction);
          }};
}

}  // namespace congeal::python
