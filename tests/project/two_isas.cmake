# Optimised typed layers that are built for two instruction sets share no function. So in either order of linking, the
# program runs on a processor that has only the older set.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

file(MAKE_DIRECTORY ${WORK})
set(sources ${CMAKE_CURRENT_LIST_DIR}/two_isas)
set(compile ${CXX} -std=c++20 -O2 -march=x86-64 ${include_flags} -c)
run(${compile} ${sources}/main.cpp -o ${WORK}/main.o)
run(${compile} ${sources}/layers.cpp -DENTRY=run_plain -o ${WORK}/plain.o)
run(${compile} ${sources}/layers.cpp -DENTRY=run_wide -mavx2 -mfma -o ${WORK}/wide.o)

run(${NM} -P -g ${WORK}/wide.o)
string(REGEX MATCHALL "[^ \n]+ W " functions "${output}")
if(NOT functions MATCHES "avx2")
  message(FATAL_ERROR "no function of the wide build was found")
endif()
# An exception must have one type to be caught. Its virtual functions compute nothing.
list(FILTER functions EXCLUDE REGEX "avx2|BadResult|__clang_call_terminate")
foreach(function IN LISTS functions)
  message(SEND_ERROR "${function}has no instruction set in its name, so the other build could define it too")
endforeach()

foreach(order "wide.o;plain.o;main.o" "main.o;plain.o;wide.o")
  list(TRANSFORM order PREPEND ${WORK}/)
  run(${CXX} ${order} -o ${WORK}/program)
  run(${WORK}/program)
  if(QEMU)
    run(${QEMU} -cpu Nehalem ${WORK}/program)
    if(NOT output MATCHES "plain")
      message(SEND_ERROR "the emulated processor has AVX2")
    endif()
  endif()
endforeach()
