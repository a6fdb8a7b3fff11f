// A new item takes the steps that the members took, against the tables that they left.
#include "congeal/funnel.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/require.hpp"
#include "image/defects.hpp"
#include "image/features.hpp"
#include "image/filter.hpp"
#include "joint/inputs.hpp"
#include "joint/rescue.hpp"
#include "joint/study.hpp"
#include "joint/verdict.hpp"
#include "solve/search.hpp"

namespace congeal {
namespace {

constexpr std::size_t kStartsTried = 4;

Samples samples_of(const Funnel::Step& step, const Frame& frame, bool staggered) {
  const Image wanted({step.shape, Matrix(step.frame_from_index.data())}, 0, false);
  const double pixel = frame.pixel(step.level);
  if (step.corners.empty()) return {step.level, pixel, wanted};
  Samples samples(step.level, pixel, wanted, step.box, step.corners);
  if (staggered) samples.stagger();
  return samples;
}

Recipe recipe_of(const Funnel::Step& step, const Funnel& funnel, const Codebook& codebook) {
  Recipe recipe(step.features, Criterion::entropy, funnel.two_level);
  recipe.loss.tail = step.tail, recipe.of_scans = funnel.scanner, recipe.codebook = &codebook;
  return recipe;
}

// A step of the funnel, ready for use.
struct Stop {
  Samples samples;
  Family family;
  Recipe recipe;
  Table table;
  Matrix gauge;
  double tolerance;

  Stop(const Funnel::Step& step, const Funnel& funnel, const Frame& frame, const Codebook& codebook,
       Job& job)
      : samples(samples_of(step, frame, funnel.staggered)),
        family(family_of(funnel.grid, step.model, funnel.locked)),
        recipe(recipe_of(step, funnel, codebook)),
        table(samples, family, int(step.mean.size() / samples.size()), recipe.loss),
        gauge(step.gauge.data()),
        tolerance(step.tolerance) {
    std::copy(step.mean.begin(), step.mean.end(), table.mean.data());
    std::copy(step.weight.begin(), step.weight.end(), table.weight.data());
    table.prior = Parameters::Map(step.prior.data(), family.size());
    table.differentiate(job);
  }
};

// Looks for an item that the steps have not brought in, at half the size of the step that judges.
class Finder {
 public:
  Finder(const Stop& stop, Job& job)
      : stop_(stop),
        goal_(coarsen(template_of(stop.table))),
        samples_(stop.samples.level() + 1, 2 * stop.samples.pixel(),
                 Image(goal_.lattice, 0, false)),
        table_(samples_, stop.family, goal_.channels, {stop.recipe.loss.fit_tone}) {
    Image copy = read(goal_.view(), {}, goal_.lattice, {{}, goal_.lattice.shape},
                      std::vector<Tone>(goal_.channels));
    Patches(std::move(copy)).sample(samples_, Matrix::Identity(), table_.mean.data());
    for (int c = 0; c < table_.channels; ++c)
      std::copy_n(samples_.mask(), samples_.size(), &table_.weight[table_.start(c)]);
    table_.differentiate(job);
  }

  Refined find(const Patches& fine, const Limits& limits, double good) const {
    const Patches coarse(coarsen(fine.whole()));
    Refined best;
    for (const double radians : {0.0, limits.radians}) {
      for (const Matrix& start : search_starts(table_, coarse.whole(), nullptr,
                                               rotations(stop_.family, radians), kStartsTried)) {
        const Matrix rough =
            approach(coarse, {limits.apply(start)}, table_, limits, stop_.tolerance).pose;
        Refined found = refine(fine, {rough}, stop_.table, nullptr, limits, stop_.tolerance);
        if (found.agreement.score > best.agreement.score) best = std::move(found);
        if (best.agreement.score > kSureShare * good) return best;
      }
      if (stop_.family.rigid_size() == stop_.family.shift_size()) break;
    }
    return best;
  }

 private:
  static Image template_of(const Table& table) {
    Image image(table.samples.boxes()[0], table.channels, true);
    for (std::ptrdiff_t i = 0; i < image.size(); ++i)
      image.pixels[i] = table.weight[i] > 0 ? table.mean[i] : NAN;
    return image;
  }
  // Correlating grey levels would find the brightest part, and not the most alike.
  Image coarsen(const Image& features) const {
    Image half = halve(features, features.lattice.halving(2 * stop_.samples.pixel()));
    const bool grey = stop_.recipe.features == Features::intensity && stop_.recipe.loss.fit_tone;
    return grey ? local_contrast(half) : std::move(half);
  }

  const Stop& stop_;
  Image goal_;
  Samples samples_;
  Table table_;
};

// Takes an item through the stops. Its pose ends in the output's frame.
void pass(Item& item, const std::deque<Stop>& stops, const Funnel::Standard& standard,
          const Finder* finder, Limits limits) {
  for (std::size_t k = 0; k < stops.size(); ++k) {
    const Stop& stop = stops[k];
    // The item starts as the members did, and then follows their frame.
    if (k > 0) item.pose *= stop.gauge.inverse();
    limits.anchor = stop.gauge.inverse();
    const bool same_level = k > 0 && stops[k - 1].family.size() < stop.family.size();
    if (!same_level) item.patches = item.extract(stop.samples, stop.recipe), item.descent = {};
    item.descent.restart();
    Refined state{item.pose, item.descent};
    if (int(k) != standard.step) {
      state = approach(item.patches, std::move(state), stop.table, limits, stop.tolerance);
    } else {
      state = refine(item.patches, std::move(state), stop.table, nullptr, limits, stop.tolerance);
      if (finder && in_doubt(state.agreement.score, standard.score)) {
        Refined found = finder->find(item.patches, limits, standard.score);
        const Agreement& better = found.agreement;
        if (better.score > state.agreement.score && better.evidence() > kBeyondChance)
          state = std::move(found);
      }
      item.agreement = state.agreement;
    }
    item.pose = state.pose * stop.gauge, item.descent = std::move(state.descent);
    const bool leaves_level =
        k + 1 < stops.size() && stops[k + 1].samples.level() < stop.samples.level();
    if (leaves_level && stop.recipe.features == Features::intensity)
      item.descent.adopt_into(item.tones);
  }
  item.patches = {};
}

}  // namespace

Alignments align_to_funnel(const std::vector<ImageView>& items, const Funnel& funnel,
                           const FunnelOptions& given) {
  check_funnel(funnel);
  CongealOptions options;
  options.item_masks = given.item_masks, options.init = given.init;
  options.set_bounds({funnel.bounds[0], funnel.bounds[1], funnel.bounds[2]});
  options.lock = funnel.locked;
  require(!items.empty(), "there are no items to align");
  check_items(items, options);
  require(items[0].grid.dims() == funnel.grid.dims(), "the items are ", items[0].grid.dims(),
          "-D, but the funnel was made from ", funnel.grid.dims(), "-D ones");
  require(items[0].channels == funnel.channels, "the items have ", items[0].channels,
          " channel(s), but the funnel was made from ones with ", funnel.channels);

  Job job(given.execution);
  const Frame frame = template_frame(funnel.grid, options);
  const Codebook codebook{funnel.centres, funnel.sharpness};
  std::deque<Stop> stops;
  for (const Funnel::Step& step : funnel.steps)
    stops.emplace_back(step, funnel, frame, codebook, job);
  Starts starts{options.init, options.init};
  if (funnel.scanner && options.init.empty()) starts = starts_against(funnel, items, options, job);
  const Limits limits = limits_of(frame, options, stops.back().family);
  std::vector<Tone> tones;
  for (std::size_t i = 0; i < funnel.tones.size(); i += 2)
    tones.push_back({funnel.tones[i], funnel.tones[i + 1]});

  // Items that merely resemble one another are not searched for, or a 6 would be made a 9.
  const Stop& judge = stops[funnel.standard.step];
  std::optional<Finder> finder;
  if (funnel.standard.evidence > kBeyondChance &&
      (!funnel.two_level || funnel.standard.score > kBeyondDoubt) && !funnel.scanner &&
      !is_of_edges(judge.recipe.features) && judge.samples.whole()) {
    finder.emplace(judge, job);
  }
  const std::size_t count = items.size();
  Alignments result{funnel.grid, std::vector<Transform>(count), std::vector<Transform>(count),
                    std::vector<Status>(count), std::vector<double>(count)};
  const auto align = [&](std::size_t i) {
    const Transform* start = starts.turned.empty() ? nullptr : &starts.turned[i];
    Item item(items[i], options.item_masks.empty() ? ImageView{} : options.item_masks[i],
              frame.place(items[i].grid, start), inside_padding({items[i]}), tones, frame);
    if (item.usable) pass(item, stops, funnel.standard, finder ? &*finder : nullptr, limits);
    result.starts[i] =
        start ? starts.before[i] : frame.transform(item.placement, Matrix::Identity());
    result.transforms[i] = frame.transform(item.placement, item.pose);
    result.status[i] = status_of(item, item.agreement, funnel.standard);
    result.scores[i] = item.agreement.score;
  };
  const Table& finest = stops.back().table;
  job.parallel_for(count, 10.0 * finest.start(finest.channels), align, Job::Counts::yes);
  job.reach(1);
  return result;
}

}  // namespace congeal
