# Joins the bare-metal layers into include/lapwing_single.hpp:   cmake -P cmake/single_header.cmake
# It writes the same as text, with the vector backend too, for `lapwing export` in every program that has the command
# line. With -DCHECK=ON before -P, it only fails if one of the two files is out of date.
#
# Each header becomes a section with a guard, inside a namespace that is named for a hash of them all. `lapwing export`
# copies the sections that a model uses, so files of one release share their code, and those of two never clash.
cmake_minimum_required(VERSION 3.21)

get_filename_component(include_dir "${CMAKE_CURRENT_LIST_DIR}/../include" ABSOLUTE)
file(GLOB_RECURSE roots RELATIVE "${include_dir}" "${include_dir}/lapwing/core/*.hpp" "${include_dir}/lapwing/ops/*.hpp"
     "${include_dir}/lapwing/runner/*.hpp" "${include_dir}/lapwing/firmware/*.hpp")
list(REMOVE_ITEM roots lapwing/runner/host.hpp)
list(APPEND roots lapwing/backends/cortex_m.hpp)

# What a board has: no threads, streams, containers that allocate, or other libraries.
set(allowed algorithm array bit climits cmath concepts cstddef cstdint cstring exception initializer_list limits new
            numeric optional span string_view tuple type_traits utility)

# Sets `text` to a header without its `#pragma once`, and `lines` to its includes.
function(read_header header)
  file(READ "${include_dir}/${header}" text)
  string(REPLACE "\r" "" text "${text}")
  string(REPLACE "#pragma once\n" "" text "${text}")
  # Macros know no namespace, so each release has its own.
  string(REGEX REPLACE "LAPWING_(ISA|VECTOR_BITS|MM)" "@version@_\\1" text "${text}")
  string(REPLACE "throws_on_misuse = true" "throws_on_misuse = false" text "${text}")
  string(REGEX MATCHALL "#include [<\"][^>\"]+[>\"]" lines "${text}")
  set(text "${text}" PARENT_SCOPE)
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

# Appends a section to the global property `body`.
function(add_section header uses text)
  string(REGEX REPLACE "\n\n\n+" "\n\n" text "${text}")
  string(MAKE_C_IDENTIFIER "@version@/${header}" guard)
  string(REPLACE "_version_" "@version@" guard ${guard})
  string(CONCAT section "\n// ==== ${header} ====\n// Uses:${uses}\n#ifndef ${guard}\n#define ${guard}\n"
                        "namespace @version@ {\n${text}}\n#endif\n")
  set_property(GLOBAL APPEND_STRING PROPERTY body "${section}")
endfunction()

# Adds a header, once, after the headers that it includes.
function(take header)
  get_property(taken GLOBAL PROPERTY taken)
  if(header IN_LIST taken)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY taken ${header})
  read_header(${header})
  set(uses "")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "#include .(.+)." "\\1" name "${line}")
    if(name MATCHES "^lapwing/")
      take(${name})
      # Macros know no namespace, so exported files leave the version's out: those of two releases would clash.
      if(NOT name STREQUAL "lapwing/core/version.hpp")
        string(APPEND uses " ${name}")
      endif()
    elseif(name IN_LIST allowed)
      set_property(GLOBAL APPEND PROPERTY standard "${line}\n")
    else()
      message(FATAL_ERROR "${header} includes <${name}>, which bare-metal code may not use")
    endif()
    string(REPLACE "${line}\n" "" text "${text}")
  endforeach()
  add_section(${header} "${uses}" "${text}")
endfunction()

# Sets `out` to a header of the vector backend. Its includes of the kernels and of xsimd stand under conditions, so
# they are resolved where they are. The bare-metal headers that it uses, its formats among them, go
# into the global property `vector_uses`.
function(resolve_in_place out header)
  set_property(GLOBAL APPEND PROPERTY taken ${header})
  read_header(${header})
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "#include .(.+)." "\\1" name "${line}")
    get_property(taken GLOBAL PROPERTY taken)
    set(resolved "")
    if(name MATCHES "/simd" AND NOT name MATCHES "_(format|pack)\\.hpp$")
      if(NOT name IN_LIST taken)
        resolve_in_place(resolved ${name})
      endif()
    elseif(name MATCHES "^lapwing/")
      take(${name})
      set_property(GLOBAL APPEND PROPERTY vector_uses " ${name}")
    elseif(name IN_LIST allowed)
      set_property(GLOBAL APPEND PROPERTY standard "${line}\n")
    else()
      set(resolved "}\n@include@ <${name}>\nnamespace @version@ {\n")
    endif()
    string(REPLACE "${line}\n" "${resolved}" text "${text}")
  endforeach()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Adds the vector backend as one section.
function(take_vector_backend)
  resolve_in_place(text lapwing/backends/simd.hpp)
  string(REPLACE "@include@" "#include" text "${text}")
  get_property(uses GLOBAL PROPERTY vector_uses)
  list(REMOVE_DUPLICATES uses)
  list(JOIN uses "" uses)
  add_section(lapwing/backends/simd.hpp "${uses}" "${text}")
endfunction()

# Sets `out` to one file of all sections so far.
function(join_sections out)
  get_property(standard GLOBAL PROPERTY standard)
  get_property(body GLOBAL PROPERTY body)
  list(REMOVE_DUPLICATES standard)
  list(SORT standard)
  list(JOIN standard "" standard)
  set(text "// Lapwing in one file, for firmware: typed tensors and operators, the scalar and Cortex-M backends, and the runner.
// It needs C++20, and no heap, exceptions or RTTI. Use it instead of the lapwing/ headers, not beside them.
// Generated from those by cmake/single_header.cmake.
// SPDX-License-Identifier: Apache-2.0

${standard}${body}
// ==== lapwing ====
namespace lapwing {
using namespace ::@version@::lapwing;
}
")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

foreach(header IN LISTS roots)
  take(${header})
endforeach()
join_sections(single)
take_vector_backend()
join_sections(host)
string(SHA256 hash "${host}")
string(SUBSTRING ${hash} 0 8 hash)

function(write_or_check file text)
  string(REPLACE "@version@" lapwing_${hash} text "${text}")
  if(NOT CHECK)
    file(WRITE "${include_dir}/${file}" "${text}")
    return()
  endif()
  file(READ "${include_dir}/${file}" committed)
  string(REPLACE "\r" "" committed "${committed}")
  if(NOT committed STREQUAL text)
    message(FATAL_ERROR "include/${file} is out of date; run: cmake -P cmake/single_header.cmake")
  endif()
endfunction()

write_or_check(lapwing_single.hpp "${single}")
write_or_check(lapwing/cli/embedded/drop_in.inc "R\"drop_in(${host})drop_in\"\n")
