#include "congeal/bias.hpp"

#include <string_view>
#include <tuple>

#include "arrays.hpp"

namespace congeal::python {
namespace {

// What passes between the steps goes to Python as a bytes object for each item, which can be
// pickled. It holds the members in this order, any vector last.
auto members(BiasPlace& p) { return std::tie(p); }
auto members(BiasCopy& c) { return std::tie(c.grid, c.pixels); }
auto members(BiasProbes& p) { return std::tie(p.level, p.all); }
auto members(BiasField& f) {
  return std::tie(f.status, f.level, f.span, f.node_from_world, f.low, f.high, f.mean, f.scale,
                  f.terms);
}

template <class T>
void put(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}
template <class T>
void put(const std::vector<T>& values, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}
template <class T>
void get(T& value, std::string_view& bytes) {
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
}
template <class T>
void get(std::vector<T>& values, std::string_view& bytes) {
  values.resize(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
}

template <class T>
py::list packed(std::vector<T> all) {
  py::list list;
  for (T& one : all) {
    std::string bytes;
    std::apply([&](auto&... member) { (put(member, bytes), ...); }, members(one));
    list.append(py::bytes(bytes));
    one = {};
  }
  return list;
}

template <class T>
std::vector<T> unpacked(const py::list& list) {
  std::vector<T> all(list.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const py::bytes held(list[i]);
    std::string_view bytes = held;
    std::apply([&](auto&... member) { (get(member, bytes), ...); }, members(all[i]));
  }
  return all;
}

/// The arguments that every step takes: its items, if any, and the keywords of `remove_bias`.
struct BiasCall {
  py::object progress;
  std::vector<ImageView> items;
  BiasOptions options;

  BiasCall(const py::list& stacks, const py::kwargs& given) : progress(given["progress"]) {
    const std::vector<Transform> placements = to_transforms(Doubles(given["world_from_index"]));
    items = to_views(stacks, placements);
    options.mode = BiasMode(given["mode"].cast<int>());
    options.basis = BiasBasis(given["basis"].cast<int>());
    options.stiffness = py::float_(given["stiffness"]);
    options.equalise = py::bool_(given["equalise"]);
    options.masks = to_views(given["masks"], placements.at(0));
    options.scanner = given["scanner"].cast<bool>();
    options.execution = to_execution(given["workers"].cast<int>(), progress);
  }

  template <class Step, class... Data>
  auto run(Step step, Data&&... data) const {
    const py::gil_scoped_release unlocked;
    return step(std::forward<Data>(data)..., options);
  }
};

// Makes one kind of output, as a list of stacks like the input's.
template <class T>
py::list allocate(const py::list& stacks, T* BiasOutput::* kind, std::vector<BiasOutput>& outputs) {
  py::list made;
  auto output = outputs.begin();
  for (const py::handle object : stacks) {
    const auto stack = py::reinterpret_borrow<py::array>(object);
    py::array_t<T> images(std::vector<py::ssize_t>(stack.shape(), stack.shape() + stack.ndim()));
    for (py::ssize_t i = 0; i < stack.shape(0); ++i) (*output++).*kind = images.mutable_data(i);
    made.append(images);
  }
  return made;
}

py::dict debias_stacks(const py::list& stacks, const py::kwargs& given) {
  const BiasCall call(stacks, given);
  std::vector<BiasOutput> outputs(call.items.size());
  py::dict found;
  found["corrected"] = allocate(stacks, &BiasOutput::corrected, outputs);
  found["fields"] = allocate(stacks, &BiasOutput::field, outputs);
  found["masks"] = allocate(stacks, &BiasOutput::mask, outputs);
  py::list status;
  for (const Status one : call.run(remove_bias, call.items, outputs)) status.append(int(one));
  found["status"] = status;
  return found;
}

py::list divide_stacks(const py::list& stacks, const py::kwargs& given) {
  const auto kind = given["kind"].cast<std::string>();
  const BiasCall call(stacks, given);
  std::vector<BiasOutput> outputs(call.items.size());
  const py::list first = kind == "masks" ? allocate(stacks, &BiasOutput::mask, outputs)
                                         : allocate(stacks, &BiasOutput::field, outputs);
  const py::list wanted =
      kind == "corrected" ? allocate(stacks, &BiasOutput::corrected, outputs) : first;
  call.run(divide_bias, call.items, unpacked<BiasField>(given["fields"]), outputs);
  return wanted;
}

}  // namespace

void bind_bias(py::module_& module) {
  using List = const py::list&;
  module.def("remove_bias", debias_stacks);
  module.def("divide_bias", divide_stacks);
  module.def("fit_bias", [](List stacks, const py::kwargs& given) {
    const BiasCall call(stacks, given);
    return packed(call.run(fit_bias, call.items));
  });
  module.def("copy_for_bias", [](List stacks, const py::kwargs& given) {
    const BiasCall call(stacks, given);
    return packed(call.run(copy_for_bias, call.items));
  });
  module.def("place_for_bias", [](List copies, const py::kwargs& given) {
    return packed(BiasCall(py::list(), given).run(place_for_bias, unpacked<BiasCopy>(copies)));
  });
  module.def("probe_bias", [](List stacks, const py::kwargs& given) {
    const BiasCall call(stacks, given);
    return packed(call.run(probe_bias, call.items, unpacked<BiasPlace>(given["places"])));
  });
  module.def("fit_bias_jointly", [](List probes, List places, const py::kwargs& given) {
    return packed(
        BiasCall(py::list(), given)
            .run(fit_bias_jointly, unpacked<BiasProbes>(probes), unpacked<BiasPlace>(places)));
  });
  module.def("finish_bias", [](List list, bool equalise) {
    std::vector<BiasField> fields = unpacked<BiasField>(list);
    if (equalise) equalise_bias(fields);
    py::list status;
    for (const BiasField& field : fields) status.append(int(field.status));
    return py::make_tuple(packed(std::move(fields)), status);
  });
}

}  // namespace congeal::python
