include(GNUInstallDirs)
include(cmake/Eigen.cmake)
include(cmake/Nanoflann.cmake)
include(cmake/Weights.cmake)

function(congeal_settings target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj /utf-8)
  else()
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wshadow -fno-math-errno $<$<BOOL:${CONGEAL_WERROR}>:-Werror>)
  endif()
  if(CONGEAL_SANITIZE)
    # UBSan's checks of each pointer are left to AddressSanitizer: they double the size of the code.
    set(checks -fsanitize=address,undefined
      -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
    target_compile_options(${target} PRIVATE ${checks} -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${checks})
  endif()
endfunction()

function(congeal_internals target)
  target_include_directories(${target} PRIVATE src)
  target_include_directories(${target} SYSTEM PRIVATE ${CONGEAL_EIGEN_DIR})
  # Renamed, so that the linker cannot swap in an embedder's Eigen, built with other flags.
  target_compile_definitions(${target} PRIVATE
    Eigen=congeal_eigen EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  # Under AVX Eigen would ask for more, which the buffer of std::stable_sort does not give.
  target_compile_definitions(${target} PRIVATE EIGEN_MAX_STATIC_ALIGN_BYTES=16)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp src/match/*/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS src/kernels/compile/*.cpp)
add_library(congeal STATIC ${sources} ${CONGEAL_WEIGHTS_SOURCE})
add_library(congeal::congeal ALIAS congeal)
congeal_settings(congeal)
target_include_directories(congeal PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
congeal_internals(congeal)
target_include_directories(congeal SYSTEM PRIVATE ${CONGEAL_NANOFLANN_DIR})
target_precompile_headers(congeal PRIVATE <Eigen/Dense>)  # Nearly every file needs it.

if(CONGEAL_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND)
  target_link_libraries(congeal PRIVATE OpenMP::OpenMP_CXX)
endif()

# The kernels, once for each instruction set. No LTO, which could inline them into other code.
function(congeal_kernels name)
  add_library(congeal_${name} OBJECT ${kernels})
  congeal_settings(congeal_${name})
  set_target_properties(congeal_${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_include_directories(congeal_${name} PRIVATE include src)
  target_compile_definitions(congeal_${name} PRIVATE CONGEAL_ISA=${name})
  if(NOT MSVC)
    target_compile_options(congeal_${name} PRIVATE
      -fopenmp-simd -fno-trapping-math -ffp-contract=fast ${ARGN})
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # `&` on truth values avoids a branch, and `omp simd` is only a hint.
    target_compile_options(congeal_${name} PRIVATE -Wno-bitwise-instead-of-logical -Wno-pass-failed)
  endif()
  target_sources(congeal PRIVATE $<TARGET_OBJECTS:congeal_${name}>)
endfunction()

congeal_kernels(baseline)
if(NOT MSVC AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"
   AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  congeal_kernels(avx2 -mavx2 -mfma)
  congeal_kernels(avx512 -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
  target_compile_definitions(congeal PRIVATE CONGEAL_X86_KERNELS)
endif()

if(CONGEAL_TESTS)
  foreach(name internals clique clouds)
    add_executable(test_${name} tests/${name}.cpp)
    congeal_settings(test_${name})
    congeal_internals(test_${name})
    target_link_libraries(test_${name} PRIVATE congeal)
    add_test(NAME ${name} COMMAND test_${name})
  endforeach()
  foreach(level baseline avx2)
    add_test(NAME clouds_${level} COMMAND test_clouds)
    set_tests_properties(clouds_${level} PROPERTIES ENVIRONMENT CONGEAL_ISA=${level})
  endforeach()
endif()

if(CONGEAL_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  congeal_settings(_core)
  # Most of a binding's compile time is pybind11's own.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  set_target_properties(congeal PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(_core PRIVATE congeal)
  install(TARGETS _core DESTINATION pycongeal COMPONENT python)
endif()

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cpp)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/congeal)
configure_file(cmake/congealConfig.cmake.in congealConfig.cmake @ONLY)
write_basic_package_version_file(congealConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS congeal EXPORT congealTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT congealTargets NAMESPACE congeal:: DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/congealConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/congealConfigVersion.cmake DESTINATION ${package})
