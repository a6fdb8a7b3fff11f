#include "congeal/one_shot.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

// A variation crosses as its two rows of parameters.
using Rows = std::array<std::array<double, 6>, 2>;

// Calls body(views, execution) without the GIL.
template <class Body>
auto on_images(const py::list& stacks, int workers, const py::object& progress, Body body) {
  const std::vector<ImageView> views = to_views(stacks, Transform(2));
  const Execution execution = to_execution(workers, progress);
  const py::gil_scoped_release unlocked;
  return body(views, execution);
}

std::vector<Rows> learn(const py::list& stacks, const std::vector<int>& classes, int workers,
                        const py::object& progress) {
  return on_images(stacks, workers, progress, [&](const auto& views, const auto& execution) {
    std::vector<Rows> rows;
    for (const Variation& one : learn_variations(views, classes, execution)) {
      rows.push_back({one.whole, one.residual});
    }
    return rows;
  });
}

OneShotClassifier create(const py::list& stacks, const std::vector<int>& classes,
                         const std::vector<Rows>& rows, int workers, const py::object& progress) {
  std::vector<Variation> variations;
  for (const Rows& one : rows) variations.push_back({one[0], one[1]});
  return on_images(stacks, workers, progress, [&](const auto& views, const auto& execution) {
    return OneShotClassifier(views, classes, variations, execution);
  });
}

Doubles log_likelihoods(const OneShotClassifier& classifier, const py::list& stacks, int workers,
                        const py::object& progress) {
  const auto logs = on_images(stacks, workers, progress, [&](const auto& views, const auto& how) {
    return classifier.log_likelihoods(views, how);
  });
  const py::ssize_t classes = classifier.class_count();
  return Doubles({py::ssize_t(logs.size()) / classes, classes}, logs.data());
}

py::tuple sample(const OneShotClassifier& classifier, int which, int count, std::uint64_t seed) {
  std::vector<int> examples;
  std::vector<Transform> transforms;
  for (const auto& draw : classifier.sample(which, count, seed)) {
    examples.push_back(draw.example), transforms.push_back(draw.transform);
  }
  return py::make_tuple(examples, to_matrices(transforms));
}

}  // namespace

void bind_one_shot(py::module_& module) {
  module.def("learn_variations", learn);
  py::class_<OneShotClassifier>(module, "OneShotClassifier")
      .def(py::init(&create))
      .def("log_likelihoods", log_likelihoods)
      .def("sample", sample);
}

}  // namespace congeal::python
