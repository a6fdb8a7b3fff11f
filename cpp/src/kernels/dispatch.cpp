#include <cstdlib>
#include <string>

#include "congeal/execution.hpp"
#include "core/require.hpp"
#include "kernels/cloud_kernels.hpp"
#include "kernels/feature_kernels.hpp"
#include "kernels/fusion_kernels.hpp"
#include "kernels/kernels.hpp"
#include "kernels/match_kernels.hpp"
#include "kernels/signal_kernels.hpp"

namespace congeal::kernels {

struct Tables {
  const char* name;
  const Kernels& images;
  const CloudKernels& clouds;
  const MatchKernels& matches;
  const FusionKernels& fusion;
  const FeatureKernels& features;
  const SignalKernels& signals;
};

#define CONGEAL_TABLES(isa)                                                      \
  namespace isa {                                                                \
  extern const Kernels images;                                                   \
  extern const CloudKernels clouds;                                              \
  extern const MatchKernels matches;                                             \
  extern const FusionKernels fusion;                                             \
  extern const FeatureKernels features;                                          \
  extern const SignalKernels signals;                                            \
  const Tables tables{#isa, images, clouds, matches, fusion, features, signals}; \
  }

CONGEAL_TABLES(baseline)
#ifdef CONGEAL_X86_KERNELS
CONGEAL_TABLES(avx2)
CONGEAL_TABLES(avx512)
#endif

namespace {

const Tables& choose() {
  const char* setting = std::getenv("CONGEAL_ISA");
  const std::string most = setting && *setting ? setting : "avx512";
  require(most == "baseline" || most == "avx2" || most == "avx512",
          "CONGEAL_ISA must be baseline, avx2 or avx512, not ", most);
#ifdef CONGEAL_X86_KERNELS
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && most == "avx512") return avx512::tables;
  if (has_avx2 && most != "baseline") return avx2::tables;
#endif
  return baseline::tables;
}

const Tables& chosen() {
  static const Tables& tables = choose();
  return tables;
}

}  // namespace

const Kernels& get() { return chosen().images; }
const CloudKernels& clouds() { return chosen().clouds; }
const MatchKernels& matches() { return chosen().matches; }
const FusionKernels& fusion() { return chosen().fusion; }
const FeatureKernels& features() { return chosen().features; }
const SignalKernels& signals() { return chosen().signals; }

}  // namespace congeal::kernels

const char* congeal::instruction_set() { return kernels::chosen().name; }
