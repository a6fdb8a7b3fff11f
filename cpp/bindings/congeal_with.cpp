#include "congeal/congeal_with.hpp"

#include "funnel.hpp"

namespace congeal::python {
namespace {

// Two Python functions. Each call gets a stack of its own, which it may keep or change.
class Callbacks : public Scorer {
 public:
  Callbacks(const py::function& fit, const py::function& score) : fit_(fit), score_(score) {}

  void fit(const Batch& aligned) override {
    const py::gil_scoped_acquire gil;
    fit_(copy(aligned));
  }

  std::vector<double> score(const Batch& aligned) override {
    const py::gil_scoped_acquire gil;
    const Doubles scores = score_(copy(aligned));
    return {scores.data(), scores.data() + scores.size()};
  }

 private:
  static py::array_t<float> copy(const Batch& batch) {
    const Shape& shape = batch.grid.shape;
    return py::array_t<float>({batch.count, shape[0], shape[1], shape[2], batch.channels},
                              batch.pixels);
  }

  const py::function &fit_, &score_;
};

py::dict congeal_stacks_with(const py::list& stacks, const py::function& fit,
                             const py::function& score, const Doubles& world_from_index, int model,
                             std::optional<Shape> shape, const std::optional<Doubles>& init,
                             std::optional<double> max_shift, double max_rotation, double max_scale,
                             int max_rounds, int workers, const py::object& progress) {
  const std::vector<ImageView> items = to_views(stacks, to_transforms(world_from_index));
  const CongealWithOptions options{Model(model),
                                   shape,
                                   init ? to_transforms(*init) : std::vector<Transform>{},
                                   max_shift,
                                   max_rotation,
                                   max_scale,
                                   max_rounds,
                                   to_execution(workers, progress)};
  Callbacks scorer(fit, score);
  CongealResult result;
  {
    const py::gil_scoped_release unlocked;
    result = congeal_with(items, scorer, options);
  }
  return to_dict(result);
}

}  // namespace

void bind_congeal_with(py::module_& module) {
  module.def("congeal_with", congeal_stacks_with, py::arg("stacks"), py::arg("fit"),
             py::arg("score"), py::kw_only(), py::arg("world_from_index"), py::arg("model"),
             py::arg("shape"), py::arg("init"), py::arg("max_shift"), py::arg("max_rotation"),
             py::arg("max_scale"), py::arg("max_rounds"), py::arg("workers"), py::arg("progress"));
}

}  // namespace congeal::python
