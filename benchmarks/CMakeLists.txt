# `cmake --build build --target benchmarks` builds the suites as build/benchmarks/bench_<name>, for this very processor.

include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native LAPWING_HAS_MARCH_NATIVE)

add_library(bench_harness OBJECT EXCLUDE_FROM_ALL harness.cpp)
target_link_libraries(bench_harness PUBLIC lapwing::lapwing)
target_compile_options(bench_harness PUBLIC -O2 $<$<BOOL:${LAPWING_HAS_MARCH_NATIVE}>:-march=native>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 warns about its own AVX-512 intrinsics, as Eigen includes them.
  target_compile_options(bench_harness PUBLIC -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

add_custom_target(benchmarks)
foreach(suite deconv gemm conv depthwise products blocks)
  add_executable(bench_${suite} EXCLUDE_FROM_ALL ${suite}.cpp)
  target_link_libraries(bench_${suite} PRIVATE bench_harness)
  add_dependencies(benchmarks bench_${suite})
endforeach()

foreach(name pool runner)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE lapwing::lapwing)
  add_dependencies(benchmarks bench_${name})
endforeach()

add_executable(bench_resize EXCLUDE_FROM_ALL resize.cpp)
target_link_libraries(bench_resize PRIVATE lapwing::lapwing)
lapwing_link_engine(bench_resize)
lapwing_runtime_isa(bench_resize)
add_dependencies(benchmarks bench_resize)
