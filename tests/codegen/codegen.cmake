# The tests of `export`: the digit classifier as headers for them to include, and the compilers that they call.

set(exports ${CMAKE_CURRENT_BINARY_DIR}/exported)
file(MAKE_DIRECTORY ${exports})
function(export_for_tests name model target)
  add_custom_command(OUTPUT ${exports}/${name}.hpp DEPENDS lapwing
                     COMMAND lapwing export ${model} --target ${target} --namespace ${name} ${ARGN} -q
                             -o ${exports}/${name}.hpp)
  target_sources(test_codegen PRIVATE ${exports}/${name}.hpp)
endfunction()
export_for_tests(model builtin:int8 cortex-m4 --mlperf-tiny kws01)
export_for_tests(float_model builtin:f32 generic)
# For the code in the manual, and the linter.
export_for_tests(angles ${PROJECT_SOURCE_DIR}/examples/programs/atan.tflite generic --custom-operator Atan)
set(keyword_models ${PROJECT_SOURCE_DIR}/examples/keywords/data)
export_for_tests(front_end ${keyword_models}/front_end.tflite cortex-m4)
export_for_tests(keywords ${keyword_models}/keywords.tflite cortex-m4)
target_include_directories(test_codegen SYSTEM PRIVATE ${exports})

find_program(LAPWING_C_COMPILER NAMES cc gcc clang)
find_program(LAPWING_CLANG clang++)
find_program(LAPWING_ARM_CXX arm-none-eabi-g++)
find_program(LAPWING_QEMU_ARM qemu-system-arm)
find_program(LAPWING_LLD ld.lld)
find_program(LAPWING_QEMU_RV32 qemu-riscv32)
find_path(LAPWING_NEWLIB _newlib_version.h PATHS /usr/include/newlib NO_DEFAULT_PATH)
set(folders $<FILTER:$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:lapwing,INCLUDE_DIRECTORIES>>,EXCLUDE,^/usr/include$>)
foreach(tests test_codegen test_firmware)
  add_dependencies(${tests} lapwing)
  target_compile_definitions(${tests} PRIVATE LAPWING_PROGRAM="$<TARGET_FILE:lapwing>" LAPWING_CXX="${CMAKE_CXX_COMPILER}"
                                              "LAPWING_INCLUDES=\"-isystem '$<JOIN:${folders},' -isystem '>'\"")
  # A case that needs a missing tool is skipped.
  foreach(tool LAPWING_C_COMPILER LAPWING_CLANG LAPWING_ARM_CXX LAPWING_QEMU_ARM LAPWING_LLD LAPWING_QEMU_RV32
               LAPWING_NEWLIB)
    target_compile_definitions(${tests} PRIVATE ${tool}="$<$<BOOL:${${tool}}>:${${tool}}>")
  endforeach()
endforeach()

# Never built for the host. It tells the linter how to read them.
add_library(board_sources OBJECT EXCLUDE_FROM_ALL firmware/kernels_on_board.cpp firmware/clocks_on_board.cpp
            ../examples/firmware/board.cpp ../examples/firmware/check.cpp ../examples/firmware/once.cpp
            ../examples/keywords/main.cpp)
target_link_libraries(board_sources PRIVATE lapwing::lapwing)
target_include_directories(board_sources PRIVATE ../examples/firmware)
target_include_directories(board_sources SYSTEM PRIVATE ${exports})
