// The members of the core's plain structs, to and from a dictionary of named arrays.
#pragma once

#include <string>

#include "arrays.hpp"
#include "congeal/status.hpp"

namespace congeal::python {

// Flags and enumerations are stored as integers.
template <class T>
using Stored = std::conditional_t<std::is_floating_point_v<T>, T, int>;

struct Writer {
  py::dict arrays;

  template <class T>
  void put(const std::string& name, const T* values, std::size_t count) {
    arrays[name.c_str()] = py::array_t<T>(py::ssize_t(count), values);
  }
  void operator()(const std::string& name, Transform& map) {
    put(name, map.data(), (map.dims() + 1) * (map.dims() + 1));
  }
  void operator()(const std::string& name, std::vector<Transform>& maps) {
    if (!maps.empty()) arrays[name.c_str()] = to_matrices(maps);
  }
  void operator()(const std::string& name, std::vector<Status>& status) {
    std::vector<int> codes;
    for (const Status one : status) codes.push_back(int(one));
    (*this)(name, codes);
  }
  void operator()(const std::string& name, std::vector<Shape>& shapes) {
    put(name, shapes.empty() ? nullptr : shapes[0].data(), 3 * shapes.size());
  }
  template <class T>
  void operator()(const std::string& name, T& member) {
    if constexpr (std::is_scalar_v<T>) {
      const auto value = Stored<T>(member);
      put(name, &value, 1);
    } else {
      put(name, member.data(), member.size());
    }
  }
};

struct Reader {
  const py::dict& arrays;
  std::string what;

  // Its length must be a multiple of `unit`, and unless `any_length` just that.
  template <class T>
  std::vector<T> get(const std::string& name, py::ssize_t unit, bool any_length) {
    using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
    const Array array =
        arrays.contains(name) ? Array::ensure(arrays[name.c_str()]) : Array::ensure({});
    if (!array || (any_length ? array.size() % unit : array.size() != unit)) {
      throw py::value_error("the " + what + " is damaged: " + name + " is missing or malformed");
    }
    return {array.data(), array.data() + array.size()};
  }
  void operator()(const std::string& name, Transform& map) {
    const int dims = get<double>(name, 1, true).size() == 9 ? 2 : 3;
    map = Transform(dims, get<double>(name, (dims + 1) * (dims + 1), false).data());
  }
  void operator()(const std::string& name, std::vector<Transform>& maps) {
    if (arrays.contains(name)) maps = to_transforms(arrays[name.c_str()].cast<Doubles>());
  }
  void operator()(const std::string& name, std::vector<Status>& status) {
    for (const int code : get<int>(name, 1, true)) status.push_back(Status(code));
  }
  void operator()(const std::string& name, std::vector<Shape>& shapes) {
    const std::vector<int> values = get<int>(name, 3, true);
    for (std::size_t i = 0; i < values.size(); i += 3)
      shapes.push_back({values[i], values[i + 1], values[i + 2]});
  }
  template <class T>
  void operator()(const std::string& name, std::vector<T>& values) {
    values = get<T>(name, 1, true);
  }
  template <class T, std::size_t N>
  void operator()(const std::string& name, std::array<T, N>& values) {
    std::copy_n(get<T>(name, N, false).begin(), N, values.begin());
  }
  template <class T>
  void operator()(const std::string& name, T& value) {
    value = T(get<Stored<T>>(name, 1, false)[0]);
  }
};

}  // namespace congeal::python
