#include "congeal/bias.hpp"

#include <algorithm>
#include <cmath>

#include "bias/draw.hpp"
#include "bias/fit.hpp"
#include "congeal/congeal.hpp"
#include "core/median.hpp"
#include "core/require.hpp"

namespace congeal {
namespace {

// The stacks of a joint fit lie on a lattice of about this many nodes over the template.
constexpr double kJointNodes = 1 << 15;
// Items are aligned at pixels this many times as wide as those that are probed.
constexpr double kAlignmentCoarseness = 2;

void check(const std::vector<ImageView>& items, const BiasOptions& options) {
  const std::size_t count = items.size();
  require(count > 0, "there are no items to correct");
  require(options.masks.empty() || options.masks.size() == count, "mask has ", options.masks.size(),
          " masks for ", count, " items");
  require(options.stiffness >= 1e-3 && options.stiffness <= 1e6,
          "stiffness must be from 0.001 to 1e6, not ", options.stiffness);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = "item " + std::to_string(i);
    check_view(items[i], name);
    checked_inverse(to_matrix(items[i].grid.world_from_index), "the grid of an item");
    require(items[i].channels == 1, name, " has ", items[i].channels,
            " channels; pass each channel as an image of its own");
    if (!options.masks.empty() && options.masks[i].data) {
      check_mask(options.masks[i], items[i].grid.shape, "the mask of " + name);
    }
  }
}

/// Some items. The masks that are found for them go to any `outputs`.
struct Subjects {
  const std::vector<ImageView>& items;
  const BiasOptions& options;
  const BiasOutput* outputs = nullptr;

  Subject operator[](std::size_t i) const {
    return {items[i], options.masks.empty() ? ImageView{} : options.masks[i],
            outputs ? outputs[i].mask : nullptr};
  }

  /// Returns `work(i)` for each item, which takes about `cost` for each pixel.
  template <class Work>
  auto map(double cost, Work work) const {
    check(items, options);
    std::vector<decltype(work(0))> results(items.size());
    Job(options.execution)
        .parallel_for(
            items.size(), cost * items[0].grid.size(),
            [&](std::ptrdiff_t i) { results[i] = work(i); }, Job::Counts::yes);
    return results;
  }
};

// Fits items whose probes lie on `lattice`.
std::vector<BiasField> fit(const std::vector<Probes>& probes, int stacks, const Lattice& lattice,
                           const std::vector<Matrix>& frame_from_world, const BiasOptions& options,
                           Job& job) {
  const Basis basis(options.basis, lattice, probes);
  const BiasFit found = fit_fields(probes, stacks, basis, options.stiffness, job);
  std::vector<BiasField> fields(probes.size());
  job.parallel_for(probes.size(), 10.0 * probes[0].all.size(), [&](std::ptrdiff_t m) {
    fields[m].status = Status::not_converged;
    if (!found.converged) return;
    fields[m] = field_of(basis, found.coefficients.col(m), probes[m],
                         lattice.frame_from_index.inverse() * frame_from_world[m]);
  });
  return fields;
}

std::vector<BiasField> fit_each(const Subjects& subjects) {
  return subjects.map(100, [&](std::size_t i) {
    const Subject one = subjects[i];
    const Lattice lattice = one.own_lattice();
    const std::vector<Probes> probes{one.probe(lattice)};
    if (probes[0].all.empty()) return BiasField{};
    Job job(kOneThread);
    return fit(probes, kRoughnessStacks, lattice, {Matrix::Identity()}, subjects.options, job)[0];
  });
}

std::vector<Probes> probe_each(const Subjects& subjects, const std::vector<BiasPlace>& places) {
  require(places.size() == subjects.items.size(), "there must be a place for each item");
  return subjects.map(1, [&](std::size_t i) {
    const Matrix world_from_frame = Matrix(places[i].frame_from_world.data()).inverse();
    return subjects[i].probe(
        {places[i].nodes, world_from_frame * Matrix(places[i].frame_from_node.data())});
  });
}

// The options for a step that takes the progress from `start` to `end`.
BiasOptions during(double start, double end, BiasOptions options) {
  options.execution = part_of(options.execution, start, end);
  return options;
}

}  // namespace

std::vector<BiasField> fit_bias(const std::vector<ImageView>& items, const BiasOptions& options) {
  return fit_each({items, options});
}

std::vector<BiasCopy> copy_for_bias(const std::vector<ImageView>& items,
                                    const BiasOptions& options) {
  return Subjects{items, options}.map(1, [&](std::size_t i) {
    const Image image = reduce_item(items[i], {}, kAlignmentCoarseness).first;
    BiasCopy copy{{}, {image.channel(0), image.channel(0) + image.size()}};
    copy.grid.shape = image.lattice.shape;
    copy.grid.world_from_index = to_transform(image.lattice.frame_from_index, items[i].grid.dims());
    return copy;
  });
}

// Fields are smooth, so coarse copies of the items align them well enough.
std::vector<BiasPlace> place_for_bias(const std::vector<BiasCopy>& copies,
                                      const BiasOptions& options) {
  require(copies.size() > 1,
          "the joint mode compares items, so it needs two or more; for one, use the full mode");
  std::vector<ImageView> views;
  for (const BiasCopy& copy : copies) views.emplace_back(copy.pixels.data(), copy.grid);
  CongealOptions aligning;
  aligning.scanner = options.scanner;
  aligning.execution = options.execution;
  const CongealResult found = congeal(views, aligning);

  const Lattice whole = lattice_of(found.grid), nodes = thin_to(whole, kJointNodes / whole.size());
  std::vector<BiasPlace> places(copies.size());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    places[i].status = found.status[i], places[i].nodes = nodes.shape;
    Matrix::Map(places[i].frame_from_node.data()) = nodes.frame_from_index;
    Matrix::Map(places[i].frame_from_world.data()) =
        whole.frame_from_index * to_matrix(found.transforms[i]) *
        to_matrix(copies[i].grid.world_from_index).inverse();
  }
  return places;
}

std::vector<BiasProbes> probe_bias(const std::vector<ImageView>& items,
                                   const std::vector<BiasPlace>& places,
                                   const BiasOptions& options) {
  return probe_each({items, options}, places);
}

std::vector<BiasField> fit_bias_jointly(std::vector<BiasProbes> all,
                                        const std::vector<BiasPlace>& places,
                                        const BiasOptions& options) {
  require(!all.empty() && places.size() == all.size(), "there must be a place for each item");
  const Lattice lattice{places[0].nodes, Matrix(places[0].frame_from_node.data())};
  std::vector<BiasField> fields(all.size());
  std::vector<std::size_t> members;
  std::vector<Probes> probes;
  std::vector<Matrix> placements;
  std::vector<int> stack_of(lattice.size(), -1);
  int stacks = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].all.empty()) continue;
    // A pose that is loose or still moving is good enough, if the item matches there.
    if (places[i].status == Status::no_match) {
      fields[i].status = Status::no_match;
      continue;
    }
    for (Probe& probe : all[i].all) {
      int& stack = stack_of[probe.line * lattice.shape[2] + probe.col];
      if (stack < 0) stack = stacks++;
      probe.stack = stack;
    }
    members.push_back(i);
    probes.push_back(std::move(all[i]));
    placements.emplace_back(places[i].frame_from_world.data());
  }
  if (members.size() < 2) return fields;
  Job job(options.execution);
  std::vector<BiasField> found = fit(probes, stacks, lattice, placements, options, job);
  for (std::size_t m = 0; m < members.size(); ++m) fields[members[m]] = std::move(found[m]);
  return fields;
}

void equalise_bias(std::vector<BiasField>& fields) {
  std::vector<double> levels;
  for (const BiasField& field : fields) levels.push_back(field.level);
  const double common = median(levels);
  for (BiasField& field : fields) field.scale = float(std::exp(field.level - common));
}

void divide_bias(const std::vector<ImageView>& items, const std::vector<BiasField>& fields,
                 const std::vector<BiasOutput>& outputs, const BiasOptions& options) {
  require(fields.size() == items.size() && outputs.size() == items.size(),
          "there must be a field and an output for each item");
  check(items, options);
  const auto divide = [&](std::ptrdiff_t i) {
    const auto& [corrected, field, mask] = outputs[i];
    if (mask) Subjects{items, options, outputs.data()}[i];
    if (field) draw_field(fields[i], items[i].grid, field);
    if (!corrected) return;
    require(field, "a corrected image needs the output for its field too");
    const std::ptrdiff_t size = items[i].grid.size();
    kernels::get().convert(channel_of(items[i], 0), 0, 1, corrected);
    Eigen::ArrayXf::Map(corrected, size) /= Eigen::ArrayXf::Map(field, size);
  };
  Job(options.execution).parallel_for(items.size(), items[0].grid.size(), divide, Job::Counts::yes);
}

std::vector<Status> remove_bias(const std::vector<ImageView>& items,
                                const std::vector<BiasOutput>& outputs,
                                const BiasOptions& options) {
  require(outputs.size() == items.size(), "there are ", outputs.size(), " outputs for ",
          items.size(), " items");
  std::vector<BiasOutput> images = outputs;  // The masks are written as the fit finds them.
  for (std::size_t i = 0; i < items.size(); ++i) {
    require(images[i].corrected && images[i].field && images[i].mask, "item ", i, " has no output");
    images[i].mask = nullptr;
  }
  std::vector<BiasField> fields;
  if (options.mode == BiasMode::joint) {
    const auto places =
        place_for_bias(copy_for_bias(items, during(0, 0.1, options)), during(0.1, 0.5, options));
    fields =
        fit_bias_jointly(probe_each({items, during(0.5, 0.7, options), outputs.data()}, places),
                         places, during(0.7, 0.9, options));
  } else {
    fields = fit_each({items, during(0, 0.9, options), outputs.data()});
  }
  if (options.equalise) equalise_bias(fields);
  divide_bias(items, fields, images, during(0.9, 1, options));
  Job(options.execution).reach(1);
  std::vector<Status> status;
  for (const BiasField& field : fields) status.push_back(field.status);
  return status;
}

}  // namespace congeal
