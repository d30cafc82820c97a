# To add a test, add a file:
#
#   <folder>/*_test.cpp    doctest cases, one program per folder, under ASan and UBSan. They can use support/, where
#                          engine.hpp is the importers and the engine, and backends.hpp every ISA's kernels.
#   threads/*_test.cpp     the same under TSan, with only the header-only parts of support/.
#   compile_errors/*.cpp   must fail to compile, with a message that matches its line `// error: REGEX`.
#
# project/ checks the tree itself: layers, the drop-in, the documents' code, and use from other projects.

include(../cmake/unite.cmake)
lapwing_require(doctest)

option(LAPWING_SANITIZE "Build the tests with sanitizers" ON)
if(LAPWING_SANITIZE)
  set(memory_checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  set(thread_checks -fsanitize=thread)
endif()
find_program(LAPWING_QEMU_X86 qemu-x86_64)

# An interface target for tests under some sanitizers. Tests are small, so they are built for a short compile.
function(add_test_settings name)
  add_library(${name} INTERFACE)
  target_link_libraries(${name} INTERFACE lapwing::lapwing)
  target_include_directories(${name} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} INTERFACE -O0 -g1 -UNDEBUG ${ARGN})
  target_link_options(${name} INTERFACE ${ARGN})
  target_compile_definitions(${name} INTERFACE DOCTEST_CONFIG_SUPER_FAST_ASSERTS _GLIBCXX_ASSERTIONS
                                               LAPWING_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()
add_test_settings(memory_checked ${memory_checks})
add_test_settings(thread_checked ${thread_checks})

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PRIVATE lapwing::lapwing)
target_compile_options(test_main PRIVATE -O0)

# An archive, so that a test program takes only the units that it calls.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC memory_checked)

# The best kernels that this processor runs, and the baseline's, are built again with the sanitizers: unoptimised,
# which compiles in a quarter of the time. The others are the program's own.
lapwing_isa_names(isas)
lapwing_native_isa(best_isa)
if(isas AND NOT best_isa)
  list(GET isas -1 best_isa)
endif()
foreach(isa IN LISTS isas)
  set(unit lapwing_isa_${isa})
  if(LAPWING_SANITIZE AND isa MATCHES "^(${best_isa}|sse2|neon)$")
    set(unit checked_isa_${isa})
    lapwing_isa_flags(flags ${isa})
    add_library(${unit} OBJECT ../cmake/isa_unit.cpp)
    target_link_libraries(${unit} PRIVATE lapwing::lapwing)
    target_compile_definitions(${unit} PRIVATE LAPWING_KERNEL_SET=${isa}_kernels)
    target_compile_options(${unit} PRIVATE ${flags} -O0 -g1 ${memory_checks})
  endif()
  target_sources(test_support PRIVATE $<TARGET_OBJECTS:${unit}>)
endforeach()

option(LAPWING_UNITE_TESTS "Compile the tests of a folder as one unit: quicker at first, slower after an edit" ON)
# These need their own flags, macros or copy of the library.
set(lone_sources "/(codegen/network|io/image|runner/optimizer)_test\\.cpp$")
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
if(NOT LAPWING_vulkan_DIR AND NOT TARGET Vulkan::Headers)
  list(REMOVE_ITEM folders gpu)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*_test.cpp)
  if(NOT LAPWING_sndfile_DIR)
    list(FILTER sources EXCLUDE REGEX "/(io/wav|cli/audio|firmware/keywords)_test\\.cpp$")
  endif()
  if(LAPWING_UNITE_TESTS)
    set(united ${sources})
    list(FILTER united EXCLUDE REGEX ${lone_sources})
    list(FILTER sources INCLUDE REGEX ${lone_sources})
    lapwing_unite(${CMAKE_CURRENT_BINARY_DIR}/${folder}_united.cpp ${united})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${united})
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${folder}_united.cpp)
  endif()
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_main $<IF:$<STREQUAL:${folder},threads>,thread_checked,test_support>)
  add_test(NAME ${folder} COMMAND test_${folder})
endforeach()

# Where Khronos's validation layer is installed, any message of its fails the test. Mesa leaks at exit.
if(TARGET test_gpu)
  set(environment VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT ASAN_OPTIONS=detect_leaks=0)
  find_file(LAPWING_VALIDATION_LAYER VkLayer_khronos_validation.json PATH_SUFFIXES share/vulkan/explicit_layer.d)
  if(LAPWING_VALIDATION_LAYER)
    list(APPEND environment VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
  endif()
  set_tests_properties(gpu PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                                      FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endif()

set_source_files_properties(runner/optimizer_test.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

# The suite takes minutes to compile, so it is left to .ci/full.
set_target_properties(test_benchmarks PROPERTIES EXCLUDE_FROM_ALL ON)
set_tests_properties(benchmarks PROPERTIES DISABLED ON)
add_dependencies(test_benchmarks bench_deconv)
target_compile_definitions(test_benchmarks PRIVATE LAPWING_DECONV_SUITE="$<TARGET_FILE:bench_deconv>")

add_dependencies(test_cli lapwing)
target_compile_definitions(test_cli PRIVATE LAPWING_PROGRAM="$<TARGET_FILE:lapwing>")
if(LAPWING_QEMU_X86 AND sse2 IN_LIST isas)
  target_compile_definitions(test_cli PRIVATE LAPWING_QEMU_X86="${LAPWING_QEMU_X86}")
endif()

# The program's own objects around a user's `main`. The all-in-one header is parsed with docs/migration.md.
add_executable(own_program cli/own_main.cpp $<FILTER:$<TARGET_OBJECTS:lapwing>,EXCLUDE,/main\\.cpp>)
add_dependencies(own_program lapwing)
target_link_libraries(own_program PRIVATE lapwing::lapwing eigen_baseline eigen_avx2)
target_compile_options(own_program PRIVATE -O0)
lapwing_runtime_isa(own_program)
add_dependencies(test_cli own_program)
target_compile_definitions(test_cli PRIVATE LAPWING_OWN_PROGRAM="$<TARGET_FILE:own_program>")

include(codegen/codegen.cmake)
include(reports/published.cmake)
# The other checks of limits/ depend on time, and are in .ci/limits.
add_test(NAME limits COMMAND ${LAPWING_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/limits/check.py $<TARGET_FILE:lapwing> leaks
                             interruptions)
set_tests_properties(limits PROPERTIES DISABLED $<NOT:$<BOOL:${LAPWING_PYTHON}>>)
add_subdirectory(project)
