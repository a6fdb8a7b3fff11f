# Compiles in the shipped network, so that C++ programs need no file. It is the very one that the
# Python package holds: each array's bytes, less their .npy header, become a vector.
set(archive "${PROJECT_SOURCE_DIR}/python/pycongeal/clkn.npz")
set(unpacked "${CMAKE_CURRENT_BINARY_DIR}/clkn")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${archive}")
file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${unpacked}")

foreach(name side staging layers weights)
  file(READ "${unpacked}/${name}.npy" length OFFSET 8 LIMIT 2 HEX)
  string(REGEX REPLACE "(..)(..)" "0x\\2\\1" length "${length}")
  math(EXPR start "10 + ${length}")
  file(READ "${unpacked}/${name}.npy" bytes OFFSET ${start} HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1,\n" clkn_${name} "${bytes}")
endforeach()

set(CONGEAL_WEIGHTS_SOURCE "${CMAKE_CURRENT_BINARY_DIR}/shipped_network.cpp")
configure_file(cmake/shipped_network.cpp.in "${CONGEAL_WEIGHTS_SOURCE}" @ONLY)
