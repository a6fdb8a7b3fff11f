#include "congeal/align.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

template <class T>
using Packed = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::vector<T> flat(const py::handle& object) {
  const auto array = object.cast<Packed<T>>();
  return {array.data(), array.data() + array.size()};
}

Network to_network(const py::tuple& parts) {
  return {parts[0].cast<int>(), flat<int>(parts[1]), flat<int>(parts[2]), flat<float>(parts[3])};
}

std::vector<MaskedImage> to_masked(const py::list& stacks, const py::list& masks,
                                   const std::vector<Transform>& grids) {
  const std::vector<ImageView> views = to_views(stacks, grids), marks = to_views(masks, grids[0]);
  std::vector<MaskedImage> images;
  for (std::size_t i = 0; i < views.size(); ++i)
    images.push_back({views[i], marks.empty() ? ImageView{} : marks.at(i)});
  return images;
}

py::list align_stacks(const py::list& stacks, const py::list& target,
                      const Doubles& world_from_index, int model, int method,
                      const std::optional<Doubles>& init, const py::list& source_masks,
                      const py::list& target_mask, const std::optional<py::tuple>& weights,
                      bool scanner, int workers, const py::object& progress) {
  const std::vector<Transform> grids = to_transforms(world_from_index);
  const std::vector<MaskedImage> sources = to_masked(stacks, source_masks, grids);
  const MaskedImage fixed = to_masked(target, target_mask, {grids.back()}).at(0);
  const std::vector<Transform> starts = init ? to_transforms(*init) : std::vector<Transform>{};
  std::optional<Network> network;
  if (weights) network = to_network(*weights);
  const AlignOptions options{Model(model), Method(method), network ? &*network : nullptr,
                             to_execution(workers, progress), scanner};

  std::vector<AlignResult> results;
  {
    const py::gil_scoped_release unlocked;
    results = align_many(sources, fixed, starts, options);
  }
  py::list rows;
  for (const AlignResult& result : results) {
    py::object matrix = py::none();
    if (result.transform) matrix = to_matrices({*result.transform})[py::int_(0)];
    rows.append(py::make_tuple(matrix, int(result.status), result.score, int(result.method)));
  }
  return rows;
}

Packed<float> network_features(const Packed<float>& image, int side, const py::object& staging,
                               const py::object& layers, const py::object& weights, int level) {
  const Network network = to_network(py::make_tuple(side, staging, layers, weights));
  const int rows = int(image.shape(0)), cols = int(image.shape(1)), stride = network.stride(level);
  Packed<float> features(
      {network.channels(level), (rows + stride - 1) / stride, (cols + stride - 1) / stride});
  network.features(level, image.data(), rows, cols, features.mutable_data());
  return features;
}

}  // namespace

void bind_align(py::module_& module) {
  module.def("align", align_stacks, py::arg("stacks"), py::arg("target"), py::kw_only(),
             py::arg("world_from_index"), py::arg("model"), py::arg("method"), py::arg("init"),
             py::arg("source_masks"), py::arg("target_mask"), py::arg("network"),
             py::arg("scanner") = false, py::arg("workers"), py::arg("progress"));
  module.def("network_features", network_features);
}

}  // namespace congeal::python
