# Compiles the GLSL of include/lapwing/devices/vulkan/shaders/ into spirv.hpp, which is committed, so that only those
# who change a shader need glslangValidator and spirv-opt.
#
#   cmake -P cmake/shaders.cmake              writes the header
#   cmake -DCHECK=ON -P cmake/shaders.cmake   fails if it was made from other sources, and needs no compiler

cmake_minimum_required(VERSION 3.21)
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(folder ${root}/include/lapwing/devices/vulkan/shaders)
set(header ${root}/include/lapwing/devices/vulkan/spirv.hpp)

# A module is named for its source, and its suffixes say what it is compiled for.
set(modules matmul layer_norm product_bytes_dot)
foreach(source product depthwise pool resize binary unary reduce softmax arg_max copy)
  list(APPEND modules ${source} ${source}_bytes)
endforeach()
list(SORT modules)

file(GLOB sources ${folder}/*)
set(all_text "${modules}")
foreach(source IN LISTS sources)
  file(READ ${source} text)
  string(APPEND all_text "${text}")
endforeach()
string(SHA256 hash "${all_text}")

if(CHECK)
  file(STRINGS ${header} lines REGEX ${hash} LIMIT_INPUT 1024)
  if(NOT lines)
    message(FATAL_ERROR "spirv.hpp is older than its shaders; run: cmake -P cmake/shaders.cmake")
  endif()
  return()
endif()

find_program(compiler glslangValidator REQUIRED)
find_program(optimizer spirv-opt REQUIRED)
set(binary ${header}.spv)
set(code "#pragma once\n// Made from shaders/ by cmake/shaders.cmake. Their SHA-256 is\n// ${hash}\n")
string(APPEND code "// clang-format off\n\n#include <cstdint>\n\nnamespace lapwing::detail::vulkan::spirv {\n")
foreach(module IN LISTS modules)
  string(REGEX REPLACE "_bytes.*" "" source ${module})
  set(definitions)
  if(module MATCHES "_bytes")
    list(APPEND definitions -DBYTES)
  endif()
  if(module MATCHES "_dot$")
    list(APPEND definitions -DDOT_PRODUCT)
  endif()
  execute_process(COMMAND ${compiler} --quiet --target-env vulkan1.1 -I${root}/include ${definitions}
                          ${folder}/${source}.comp -o ${binary} COMMAND_ERROR_IS_FATAL ANY)
  # Drivers inline and optimise for themselves. Inlining here would only make the header larger.
  execute_process(COMMAND ${optimizer} --strip-debug --eliminate-dead-functions --ssa-rewrite --merge-blocks
                          --eliminate-dead-code-aggressive --compact-ids ${binary} -o ${binary}
                  COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${binary} digits HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1;" words ${digits})
  string(APPEND code "\ninline constexpr std::uint32_t ${module}[] = {\n")
  set(line "")
  foreach(word IN LISTS words)
    if(word)
      math(EXPR number ${word})
      string(APPEND line "${number},")
    endif()
    string(LENGTH "${line}" length)
    if(length GREATER 108 OR NOT word)
      string(APPEND code "${line}\n")
      set(line "")
    endif()
  endforeach()
  string(APPEND code "};\n")
endforeach()
file(REMOVE ${binary})
file(WRITE ${header} "${code}\n}  // namespace lapwing::detail::vulkan::spirv\n")
