#include <cstdlib>
#include <string>

#include "congeal/execution.hpp"
#include "core/require.hpp"
#include "kernels/kernels.hpp"

namespace congeal::kernels {

extern const Kernels baseline, avx2, avx512;

namespace {

const Kernels& choose() {
  const char* setting = std::getenv("CONGEAL_ISA");
  const std::string most = setting && *setting ? setting : "avx512";
  require(most == "baseline" || most == "avx2" || most == "avx512",
          "CONGEAL_ISA must be baseline, avx2 or avx512, not ", most);
#ifdef CONGEAL_X86_KERNELS
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && most == "avx512") return avx512;
  if (has_avx2 && most != "baseline") return avx2;
#endif
  return baseline;
}

}  // namespace

const Kernels& get() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace congeal::kernels

const char* congeal::instruction_set() { return kernels::get().name; }
