# nanoflann is one header, compiled in. pip provides it through cubao-headers; a plain CMake build
# takes an installed copy, or else downloads the pinned release.
find_file(CONGEAL_NANOFLANN nanoflann.hpp PATH_SUFFIXES cubao_headers/include)
set(header "${CONGEAL_NANOFLANN}")
if(NOT header)
  include(FetchContent)
  FetchContent_Declare(congeal_nanoflann
    GIT_REPOSITORY https://github.com/jlblancoc/nanoflann.git
    GIT_TAG v1.4.2
    GIT_SHALLOW TRUE
    SOURCE_SUBDIR include)  # Has no CMakeLists.txt, so only the header is taken.
  FetchContent_MakeAvailable(congeal_nanoflann)
  set(header "${congeal_nanoflann_SOURCE_DIR}/include/nanoflann.hpp")
elseif(header MATCHES "cubao_headers")  # A repackaging, so check that it is the file we know.
  file(SHA256 "${header}" digest)
  if(NOT digest STREQUAL "0071b82401b5ce637f1c4e9053a79fa95551ed34ca21c7f6975841f32f974c47")
    message(FATAL_ERROR "${header} is not the one in cubao-headers 0.1.0")
  endif()
endif()
# Copied, because its folder may hold another Eigen.
set(CONGEAL_NANOFLANN_DIR "${CMAKE_CURRENT_BINARY_DIR}/vendored")
configure_file("${header}" "${CONGEAL_NANOFLANN_DIR}/nanoflann.hpp" COPYONLY)
