# lapwing_optimize_hot_code(target) builds a target of Lapwing's own host code quickly, and loses no time in a run.
#
# Most of that code reads files and rewrites graphs, once, and GCC needs over twice as long for it at -O2 as at the
# least level that still inlines. So the target gets that, and only the headers that are named below get -O2. The level belongs to each function, in
# every unit alike, so it does not matter which copy of an inline function the linker keeps.
#
# The headers themselves say nothing of this. Each is reached through a generated one of the same name, which sets the
# level around it. Other compilers have no such pragma, and optimise everything.

include_guard(GLOBAL)

# Sets `out` to whether a header, named from lapwing/ on, has code that runs for each inference, shape or element.
function(lapwing_is_hot out header)
  set(hot
      "(core|kernels|backends|ops|runner|plan|session|generation)/.*"
      "graph/(adapter|methods|operands|step|elements|dim|symbols|extent_list)"
      "formats/weights_file"
      "io/(image.*|frame_rows|level_table|resample|preprocessor|png|pnm|rendering|values|conversion|random|npy)"
      "analysis/(difference|divergence|score|roofline)")
  # What is small enough to be inlined wherever it is hot, and what runs once for a model.
  set(cold
      "core/(element|result|shape)"
      "plan/(compile|late_regions|board_.*|tight_placement)"
      "session/(device_step|entry_point|folded_entry|for_generation|regions|session|step_info)")
  list(JOIN hot "|" hot)
  list(JOIN cold "|" cold)
  if(header MATCHES "^(${hot})\\.hpp$" AND NOT header MATCHES "^(${cold})\\.hpp$")
    set(${out} TRUE PARENT_SCOPE)
  else()
    set(${out} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(_lapwing_write_level_headers folder hot_options)
  # These come first, or all that they define would take the level of a hot header that includes them.
  set(standard algorithm array atomic bit chrono cmath filesystem functional map memory mutex numeric optional set span
               string tuple variant vector)
  list(TRANSFORM standard REPLACE ".+" "#include <\\0>\n")
  list(JOIN standard "" standard)
  file(CONFIGURE OUTPUT "${folder}/lapwing_standard.hpp" CONTENT "#pragma once\n${standard}")

  lapwing_include_folder(root)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}/lapwing" "${root}/lapwing/*.hpp")
  foreach(header IN LISTS headers)
    lapwing_is_hot(is_hot ${header})
    set(level reset_options)
    if(is_hot)
      set(level "optimize(\"${hot_options}\")")
    endif()
    file(CONFIGURE OUTPUT "${folder}/lapwing/${header}" CONTENT "#pragma once
#include \"lapwing_standard.hpp\"
#pragma GCC push_options
#pragma GCC ${level}
#include_next <lapwing/${header}>
#pragma GCC pop_options
")
  endforeach()
endfunction()

function(lapwing_optimize_hot_code target)
  set(optimized $<NOT:$<CONFIG:Debug,MinSizeRel>>)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE $<${optimized}:-O2>)
    return()
  endif()
  # Cold code gets -O1 without these passes. -Og would be as quick, but GCC inlines nothing from it into hot code.
  set(passes combine-stack-adjustments compare-elim cprop-registers dse forward-propagate if-conversion if-conversion2
             inline-functions-called-once ipa-modref ipa-reference move-loop-invariants reorder-blocks shrink-wrap
             split-wide-types ssa-backprop ssa-phiopt thread-jumps tree-bit-ccp tree-ch tree-copy-prop
             tree-dominator-opts tree-dse tree-forwprop tree-loop-optimize tree-phiprop tree-pta tree-reassoc tree-sink
             tree-slsr tree-sra)
  list(TRANSFORM passes PREPEND -fno- OUTPUT_VARIABLE cold_options)
  list(PREPEND cold_options -O1)
  # GCC inlines only between functions that agree on these.
  list(APPEND cold_options -fstrict-aliasing -fdevirtualize)
  # Without those passes, GCC cannot see that the cleanup of a half-built aggregate is never reached.
  list(APPEND cold_options -Wno-maybe-uninitialized)
  list(JOIN passes "," passes)

  set(folder "${CMAKE_BINARY_DIR}/lapwing_levels")
  get_property(is_written GLOBAL PROPERTY LAPWING_LEVEL_HEADERS SET)
  if(NOT is_written)
    _lapwing_write_level_headers("${folder}" "O2,${passes}")
    set_property(GLOBAL PROPERTY LAPWING_LEVEL_HEADERS TRUE)
  endif()
  target_include_directories(${target} BEFORE PRIVATE $<${optimized}:${folder}>)
  target_compile_options(${target} PRIVATE "$<${optimized}:${cold_options}>")
  # It would collect its garbage each time that its heap doubles. Doing so at 620 MB is quicker, and needs less.
  target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=563000 --param=ggc-min-expand=10)
endfunction()
