# Checks of the tree itself. Each is a CMake script, so they need nothing that the build does not.

# A test that runs `script` of this folder with some -D definitions.
function(add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}
                                -DCXX=${CMAKE_CXX_COMPILER} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
endfunction()

set(folders $<REMOVE_DUPLICATES:$<TARGET_PROPERTY:lapwing,INCLUDE_DIRECTORIES>>)
set(includes "-DINCLUDES=$<JOIN:$<FILTER:${folders},EXCLUDE,^/usr/include$>,|>")

add_script_test(layers layers)
add_test(NAME single_header_is_current
         COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/single_header.cmake)
add_test(NAME builtin_model_is_current COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_test(NAME shaders_are_current COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/cmake/shaders.cmake)

find_program(LAPWING_ARM_CXX arm-none-eabi-g++)
add_script_test(single_header_links_without_heap firmware -DARM_CXX=${LAPWING_ARM_CXX})
if(NOT LAPWING_ARM_CXX)
  set_tests_properties(single_header_links_without_heap PROPERTIES DISABLED ON)
endif()

# The same program on the host, where it can run.
add_executable(firmware_on_host firmware/main.cpp)
target_link_libraries(firmware_on_host PRIVATE lapwing::lapwing)
target_compile_options(firmware_on_host PRIVATE -O1 -Wconversion -fno-exceptions -fno-rtti)
add_test(NAME single_header_runs COMMAND firmware_on_host)

add_executable(without_formats without_formats.cpp)
target_link_libraries(without_formats PRIVATE lapwing::lapwing)
target_compile_options(without_formats PRIVATE -O0)
add_test(NAME formats_can_be_left_out COMMAND without_formats)
set_tests_properties(formats_can_be_left_out PROPERTIES PASS_REGULAR_EXPRESSION "digits: this build leaves out TFLite")

if(isas)
  list(TRANSFORM isas REPLACE ".+" "$<TARGET_OBJECTS:lapwing_isa_\\0>" OUTPUT_VARIABLE objects)
  if(avx2 IN_LIST isas)
    list(APPEND objects "$<TARGET_OBJECTS:eigen_avx2>")
  endif()
  list(JOIN objects "|" objects)
  add_script_test(isa_units_share_no_symbol isa_symbols -DNM=${CMAKE_NM} "-DOBJECTS=${objects}")
endif()
if(avx2 IN_LIST isas)
  add_script_test(typed_layers_for_two_isas two_isas -DNM=${CMAKE_NM} -DQEMU=${LAPWING_QEMU_X86} "${includes}")
endif()

foreach(route add_subdirectory FetchContent find_package include_path)
  add_script_test(consumer_${route} consumer -DROUTE=${route} "-DGENERATOR=${CMAKE_GENERATOR}" "${includes}")
endforeach()
find_package(Git QUIET)
if(NOT GIT_FOUND)
  set_tests_properties(consumer_FetchContent PROPERTIES DISABLED ON)
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# Clang checks a page in a third of GCC's time.
if(LAPWING_CLANG AND NOT CMAKE_CROSSCOMPILING)
  set(quicker_compiler -DCXX=${LAPWING_CLANG})
endif()
foreach(page IN LISTS pages)
  get_filename_component(name ${page} NAME_WE)
  add_script_test(code_in_${name} doc_code -DPAGE=${page} "${includes}|${exports}" ${quicker_compiler})
endforeach()

file(GLOB mistakes CONFIGURE_DEPENDS ../compile_errors/*.cpp)
foreach(source IN LISTS mistakes)
  get_filename_component(name ${source} NAME_WE)
  add_script_test(compile_error_${name} compile_error -DSOURCE=${source} "${includes}")
endforeach()
