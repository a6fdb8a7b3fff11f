#include "congeal/signals.hpp"

#include "arrays.hpp"

namespace congeal::python {
namespace {

/// Of shape (trials, channels, samples).
template <class T>
using Contiguous = py::array_t<T, py::array::c_style>;

template <class T>
Trials<T> to_trials(const Contiguous<T>& array) {
  return {array.data(), int(array.shape(0)), int(array.shape(1)), int(array.shape(2))};
}

template <class T>
py::dict congeal_trials(const Contiguous<T>& array, int model, std::pair<int, int> window,
                        std::optional<double> max_shift, std::optional<int> segments, bool scale,
                        int workers, const py::object& progress) {
  const Trials<T> trials = to_trials(array);
  SignalOptions options;
  options.model = TimeModel(model);
  options.window = window;
  options.max_shift = max_shift;
  options.segments = segments.value_or(options.segments);
  options.scale = scale;
  options.execution = to_execution(workers, progress);
  SignalResult result;
  {
    const py::gil_scoped_release unlocked;
    result = congeal_signals(trials, options);
  }
  std::vector<int> status;
  for (const Status one : result.status) status.push_back(int(one));
  using namespace py::literals;
  return py::dict("warps"_a = Doubles({trials.count, trials.length}, result.warps.data()),
                  "lags"_a = result.lags, "lag_errors"_a = result.lag_errors,
                  "gains"_a = result.gains, "scores"_a = result.scores, "status"_a = status,
                  "smoothing"_a = result.smoothing, "max_shift"_a = result.max_shift);
}

template <class T>
py::tuple warp_trials(const Contiguous<T>& array, const Doubles& warps, int length, double fill,
                      std::vector<double> gains, std::vector<bool> members, int workers) {
  const Trials<T> trials = to_trials(array);
  const py::object quiet = py::none();
  const SignalWarpOptions options{fill, std::move(gains), std::move(members),
                                  to_execution(workers, quiet)};
  Contiguous<T> data({trials.count, trials.channels, length}), mean({trials.channels, length});
  Contiguous<std::uint8_t> valid({trials.count, trials.channels, length});
  const WarpedTrials<T> out{length, data.mutable_data(), valid.mutable_data(), mean.mutable_data()};
  {
    const py::gil_scoped_release unlocked;
    warp_signals(trials, warps.data(), out, options);
  }
  return py::make_tuple(data, valid, mean);
}

template <class T>
void bind(py::module_& module) {
  module.def("congeal_signals", congeal_trials<T>, py::arg("trials").noconvert(), py::kw_only(),
             py::arg("model"), py::arg("window"), py::arg("max_shift"), py::arg("segments"),
             py::arg("scale"), py::arg("workers"), py::arg("progress"));
  module.def("warp_signals", warp_trials<T>, py::arg("trials").noconvert(), py::arg("warps"),
             py::kw_only(), py::arg("length"), py::arg("fill"), py::arg("gains"),
             py::arg("members"), py::arg("workers"));
}

}  // namespace

void bind_signals(py::module_& module) {
  bind<float>(module);
  bind<double>(module);
}

}  // namespace congeal::python
