# Builds and runs consumer/, a project of its own, through one ROUTE: add_subdirectory, FetchContent, find_package, or
# include_path, which is the compiler alone. With -DLOAD=ON it also loads a model file, which takes minutes to compile.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

file(REMOVE_RECURSE ${WORK})
set(source ${WORK}/source/tests/project/consumer)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer/ DESTINATION ${source})
file(COPY ${ROOT}/examples/digits DESTINATION ${WORK}/source/examples)
set(model ${WORK}/source/examples/digits/data/digits_int8.tflite)

if(ROUTE STREQUAL "include_path")
  set(compile ${CXX} -std=c++20 -I ${ROOT}/include ${include_flags} -pthread)
  run(${compile} ${source}/main.cpp ${source}/report.cpp -o ${WORK}/consumer)
  run(${WORK}/consumer)
  if(LOAD)
    run(${compile} -DHEADERS_ALONE ${source}/loader.cpp -o ${WORK}/loader)
    run(${WORK}/loader ${model})
  endif()
  return()
endif()

# Dependencies that Lapwing's own build had to download are offered as if they were installed.
list(FILTER INCLUDES EXCLUDE REGEX "^${ROOT}/include$")
file(WRITE ${WORK}/paths.cmake "set(CMAKE_INCLUDE_PATH \"${INCLUDES}\" CACHE PATH \"\")\n")
set(configure ${CMAKE_COMMAND} -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${CXX} -C ${WORK}/paths.cmake)

if(ROUTE STREQUAL "add_subdirectory")
  set(route -DLAPWING_CHECKOUT=${ROOT})
elseif(ROUTE STREQUAL "FetchContent")
  # A repository of the files as they are now, committed or not.
  file(COPY ${ROOT}/CMakeLists.txt ${ROOT}/cmake ${ROOT}/include DESTINATION ${WORK}/repository)
  set(git git -C ${WORK}/repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false)
  run(${git} init --initial-branch=main)
  run(${git} add --all)
  run(${git} commit --no-verify --message=Snapshot)
  set(route -DLAPWING_URL=file://${WORK}/repository)
elseif(ROUTE STREQUAL "find_package")
  run(${configure} -S ${ROOT} -B ${WORK}/lapwing -DLAPWING_BUILD_PROGRAM=OFF)
  run(${CMAKE_COMMAND} --install ${WORK}/lapwing --prefix ${WORK}/staged)
  file(RENAME ${WORK}/staged ${WORK}/moved) # A package works wherever it is unpacked.
  set(route -DCMAKE_PREFIX_PATH=${WORK}/moved)
else()
  message(FATAL_ERROR "there is no route '${ROUTE}'")
endif()

run(${configure} -S ${source} -B ${WORK}/build ${route} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
run(${CMAKE_COMMAND} --build ${WORK}/build)
run(${WORK}/build/consumer)

file(READ ${WORK}/build/compile_commands.json commands)
string(JSON count LENGTH "${commands}")
if(NOT count EQUAL 2 OR commands MATCHES " -(O|W|f|march|DNDEBUG)")
  message(FATAL_ERROR "Lapwing added sources or flags to the consumer's build:\n${commands}")
endif()

# Even without LOAD, this shows that the route has the functions, and the files that they need.
run(${CMAKE_COMMAND} ${WORK}/build -DMODEL=${model})
if(LOAD)
  run(${CMAKE_COMMAND} --build ${WORK}/build)
  run(${WORK}/build/loader ${model})
  run(${WORK}/build/timer --iterations 30 --threads 2 --profile --json)
  string(JSON iterations GET "${output}" timing iterations)
  string(JSON threads GET "${output}" backend threads)
  string(JSON first_op GET "${output}" nodes 0 op)
  if(NOT "${iterations} ${threads} ${first_op}" MATCHES "^30 2 conv2d")
    message(FATAL_ERROR "the model's program gave another report than was asked for:\n${output}")
  endif()
endif()
