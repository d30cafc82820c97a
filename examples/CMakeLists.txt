lapwing_require(xsimd json eigen stb cli11 protozero)

# The program is several units, so that they compile side by side and none needs over 1 GB. Each unit compiles again
# what it shares with others, so there are no more than that takes.
add_executable(lapwing cli/operators.cpp cli/engine.cpp cli/importers.cpp cli/analysis.cpp cli/judging.cpp
                       cli/commands.cpp cli/tools.cpp cli/command_line.cpp cli/main.cpp)
target_link_libraries(lapwing PRIVATE lapwing::lapwing)
set_target_properties(lapwing PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
lapwing_optimize_hot_code(lapwing)
lapwing_runtime_isa(lapwing)

# Eigen's product, for the oldest instruction set and for AVX2. A build for this processor alone has one of them.
function(add_eigen_product name is_built)
  add_library(${name} OBJECT cli/eigen_product.cpp)
  target_link_libraries(${name} PRIVATE lapwing::lapwing)
  target_compile_definitions(${name} PRIVATE LAPWING_PRODUCT=${name}_kernels $<$<NOT:$<BOOL:${is_built}>>:LAPWING_LEFT_OUT>)
  target_compile_options(${name} PRIVATE -O2 -DNDEBUG ${ARGN})
  target_link_libraries(lapwing PRIVATE ${name})
endfunction()
lapwing_built_isas(avx_isas)
set(other_isas ${avx_isas})
list(FILTER avx_isas INCLUDE REGEX "^avx")
list(FILTER other_isas EXCLUDE REGEX "^avx")
if(avx_isas)
  lapwing_isa_flags(flags avx2)
  list(LENGTH other_isas has_others)
  add_eigen_product(eigen_avx2 ON ${flags} -DEigen=eigen_avx2)
  add_eigen_product(eigen_baseline ${has_others})
else()
  add_eigen_product(eigen_avx2 OFF)
  add_eigen_product(eigen_baseline ON)
endif()

# A link to the program for each tool that it replaces.
set(tool_table ${PROJECT_SOURCE_DIR}/include/lapwing/cli/tools/table.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tool_table})
file(STRINGS ${tool_table} tools REGEX "^ +{\"")
list(TRANSFORM tools REPLACE "^ +{\"([^\"]+).*" "$<TARGET_FILE_DIR:lapwing>/\\1${CMAKE_EXECUTABLE_SUFFIX}")
set(make_link create_symlink $<TARGET_FILE_NAME:lapwing>)
if(WIN32)
  set(make_link create_hardlink $<TARGET_FILE:lapwing>) # A symbolic link needs privileges there.
endif()
foreach(link IN LISTS tools)
  add_custom_command(TARGET lapwing POST_BUILD COMMAND ${CMAKE_COMMAND} -E ${make_link} ${link})
endforeach()
if(LAPWING_INSTALL)
  install(FILES ${tools} TYPE BIN OPTIONAL)
endif()

add_executable(digits digits/main.cpp)
target_link_libraries(digits PRIVATE lapwing::lapwing)

add_subdirectory(programs)
