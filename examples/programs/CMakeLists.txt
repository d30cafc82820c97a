# `cmake --build build --target examples` builds these as build/examples/programs/<name>.

add_custom_target(examples)
add_dependencies(examples digits)
function(add_example name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE lapwing::lapwing)
  add_dependencies(examples ${name})
endfunction()

add_example(time_function)

# Typed operators compile their kernels for the compiler's flags.
foreach(name eigen_matrices enet espnet fcn transformer_block)
  add_example(${name})
  target_compile_options(${name} PRIVATE -O2 $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:-march=native>)
endforeach()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 warns about its own AVX-512 intrinsics, as Eigen includes them.
  target_compile_options(eigen_matrices PRIVATE -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

# Here the engine is the one that was compiled for the program. In a project of your own, leave these lines out.
add_library(lapwing_engine STATIC EXCLUDE_FROM_ALL "$<FILTER:$<TARGET_OBJECTS:lapwing>,INCLUDE,/(operators|engine|importers)\\.cpp>")
set_target_properties(lapwing_engine PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(lapwing_engine lapwing)
target_link_libraries(lapwing_engine INTERFACE $<TARGET_OBJECTS:eigen_baseline> $<TARGET_OBJECTS:eigen_avx2>)

foreach(name classify_image custom_backend custom_device custom_operator segment_image stream_audio)
  add_example(${name})
  target_compile_options(${name} PRIVATE -O1) # The work is done in the kernels.
  lapwing_link_engine(${name})
  lapwing_runtime_isa(${name})
endforeach()

lapwing_add_model(time_digits ../digits/data/digits_int8.tflite)
set_target_properties(time_digits PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(examples time_digits)
