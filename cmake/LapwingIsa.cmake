# lapwing_runtime_isa(target) links the vector kernels for every instruction set of the architecture into `target`,
# for lapwing/backends/runtime_isa.hpp to choose from. Of the target's own flags, it adds only
# the definition LAPWING_RUNTIME_ISA, by which lapwing/cli/main.hpp knows.

include_guard(GLOBAL)

# Sets `out` to the instruction sets of the target architecture.
function(lapwing_isa_names out)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(${out} sse2 sse4_1 avx2 avxvnni avx512 avx512vnni PARENT_SCOPE)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
    set(${out} neon neon_dot PARENT_SCOPE)
  else()
    set(${out} "" PARENT_SCOPE)
  endif()
endfunction()

# Sets `out` to the compiler flags of one instruction set.
function(lapwing_isa_flags out isa)
  set(sse2 -march=x86-64)
  set(sse4_1 ${sse2} -msse4.1)
  set(avx2 ${sse2} -mavx2 -mfma)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows, GCC spills wide vectors with aligned moves to a stack that it has not aligned.
    list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
  endif()
  set(avxvnni ${avx2} -mavxvnni)
  set(avx512 ${avx2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  set(avx512vnni ${avx512} -mavx512vnni)
  set(neon -march=armv8-a)
  set(neon_dot -march=armv8.2-a+dotprod)
  set(${out} ${${isa}} PARENT_SCOPE)
endfunction()

function(lapwing_runtime_isa target)
  target_compile_definitions(${target} PRIVATE LAPWING_RUNTIME_ISA)
  lapwing_isa_names(names)
  foreach(isa IN LISTS names)
    set(unit lapwing_isa_${isa})
    if(NOT TARGET ${unit})
      lapwing_require(xsimd)
      lapwing_isa_flags(flags ${isa})
      add_library(${unit} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/isa_unit.cpp")
      target_link_libraries(${unit} PRIVATE lapwing::lapwing)
      target_compile_definitions(${unit} PRIVATE LAPWING_KERNEL_SET=${isa}_kernels)
      # Optimised in every build type: only inlining keeps small shared functions out of the object.
      target_compile_options(${unit} PRIVATE ${flags} -O2 -finline-functions -fno-exceptions)
      set_target_properties(${unit} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    endif()
    add_dependencies(${target} ${unit})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${unit}>)
  endforeach()
endfunction()
