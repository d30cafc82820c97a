# lapwing_link_engine(target) links the importers and the engine into `target`, for lapwing/linked.hpp. They are compiled
# once, however many targets ask.
#
# lapwing_add_model(target model [WEIGHTS file] [SHAPES name=1,3,224,224 ...] [ANY_PROCESSOR]) adds a program that holds
# the model and times it. All such programs share their code, so each after the first builds at once. It has the vector
# kernels for this processor; with ANY_PROCESSOR, or in a cross build, those that LAPWING_ISA asks for.

include_guard(GLOBAL)

# A library of units of this folder, which is built only if a target links it.
function(_lapwing_add_units name)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PUBLIC lapwing::lapwing)
  target_compile_options(${name} PRIVATE $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>)
  lapwing_optimize_hot_code(${name})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

function(lapwing_link_engine target)
  if(NOT TARGET lapwing_engine)
    lapwing_require(json protozero)
    _lapwing_add_units(lapwing_engine importers_unit.cpp engine_unit.cpp operators_unit.cpp)
  endif()
  # The property suits both signatures of target_link_libraries, which a target cannot mix.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES lapwing_engine)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:lapwing_engine>)
endfunction()

function(lapwing_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 given ANY_PROCESSOR "WEIGHTS;INIT_NET" SHAPES)
  if(given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: lapwing_add_model(target model [INIT_NET file] [SHAPES name=1,3,224,224 ...] [ANY_PROCESSOR])")
  endif()

  get_filename_component(model "${model}" ABSOLUTE)
  get_filename_component(name "${model}" NAME)
  get_filename_component(folder "${model}" DIRECTORY)
  set(files "${model}")
  set(weights_line "")
  if(given_INIT_NET)
    set(given_WEIGHTS "${given_INIT_NET}")
  endif()
  if(given_WEIGHTS)
    get_filename_component(weights "${given_WEIGHTS}" ABSOLUTE)
    list(APPEND files "${weights}")
    set(weights_line ".incbin \"${weights}\"")
  endif()

  set(shapes "")
  foreach(shape IN LISTS given_SHAPES)
    if(NOT shape MATCHES "^(.+)=([0-9]+(,[0-9]+)*)$")
      message(FATAL_ERROR "lapwing_add_model: a shape is written name=1,3,224,224, not '${shape}'")
    endif()
    string(APPEND shapes "{R\"(${CMAKE_MATCH_1})\", {${CMAKE_MATCH_2}}}, ")
  endforeach()

  if(NOT TARGET lapwing_model_program)
    _lapwing_add_units(lapwing_model_program model_program.cpp)
    target_include_directories(lapwing_model_program PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    lapwing_link_engine(lapwing_model_program)
  endif()

  set(main "${CMAKE_CURRENT_BINARY_DIR}/${target}_main.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/model_main.cpp.in" "${main}" @ONLY)
  # Link-time optimisation does not see symbols that assembly defines.
  set_source_files_properties("${main}" PROPERTIES OBJECT_DEPENDS "${files}" COMPILE_OPTIONS -fno-lto)
  add_executable(${target} "${main}")
  target_link_libraries(${target} PRIVATE lapwing_model_program)
  if(NOT given_ANY_PROCESSOR AND NOT CMAKE_CROSSCOMPILING)
    set(LAPWING_ISA native)
  endif()
  lapwing_runtime_isa(${target})
endfunction()
