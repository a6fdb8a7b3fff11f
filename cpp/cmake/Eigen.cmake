# Eigen is compiled in and appears in no public header. pip provides it through cmeel-eigen; a plain
# CMake build takes an installed copy, or else downloads the pinned release.
find_package(Eigen3 3.4 CONFIG QUIET PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_FOUND)
  get_target_property(CONGEAL_EIGEN_DIR Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
else()
  include(FetchContent)
  FetchContent_Declare(congeal_eigen
    GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git
    GIT_TAG 3.4.1
    GIT_SHALLOW TRUE
    SOURCE_SUBDIR Eigen)  # Has no CMakeLists.txt, so only the headers are taken.
  FetchContent_MakeAvailable(congeal_eigen)
  set(CONGEAL_EIGEN_DIR "${congeal_eigen_SOURCE_DIR}")
endif()
