#include "series/key.hpp"

#include "joint/field.hpp"

namespace congeal::series {

Table key_of(const Lens& lens, const std::vector<Sight>& sights) {
  Table table(lens.samples, lens.family, sights[0].patches->channels(), {true});
  const std::ptrdiff_t size = table.start(table.channels);
  Buffer values(size * std::ptrdiff_t(sights.size()));
  std::vector<const float*> stack;
  for (std::size_t k = 0; k < sights.size(); ++k) {
    sights[k].patches->sample(lens.samples, sights[k].pose, &values[size * k]);
    stack.insert(stack.end(), 2, &values[size * k]);  // So that what one frame alone sees counts.
  }
  Job job(kOneThread);
  fit_mean(stack, table, job);
  return table;
}

}  // namespace congeal::series
