include(../cmake/embed.cmake)
lapwing_require(xsimd json eigen stb cli11 protozero)

# The program is several units, so that they compile side by side and a change rebuilds few of them.
add_executable(lapwing cli/engine.cpp cli/commands.cpp cli/analysis.cpp cli/tools.cpp cli/eigen.cpp cli/images.cpp
                       cli/gpu.cpp cli/builtin.cpp cli/command_line.cpp cli/main.cpp)
target_link_libraries(lapwing PRIVATE lapwing::lapwing)
set_target_properties(lapwing PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
lapwing_runtime_isa(lapwing)
lapwing_isa_names(isas)
if(avx2 IN_LIST isas)
  lapwing_isa_flags(flags avx2)
  target_sources(lapwing PRIVATE cli/eigen_avx2.cpp)
  set_source_files_properties(cli/eigen_avx2.cpp PROPERTIES COMPILE_OPTIONS "${flags};-O2;-DNDEBUG;-DEigen=eigen_avx2")
endif()
foreach(file digits_int8.tflite digits_f32.tflite sample.png labels.txt)
  lapwing_embed(lapwing ${CMAKE_CURRENT_SOURCE_DIR}/digits/data/${file})
endforeach()

# `export` copies from the drop-in, made afresh so that it is never older than the program. The exporter is last, so that
# the linker takes the optimised copies of the code that it shares with the engine.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/lapwing/*.hpp)
set(joiner ${PROJECT_SOURCE_DIR}/cmake/single_header.cmake)
add_custom_command(OUTPUT drop_in.cpp COMMAND ${CMAKE_COMMAND} -DAS_STRING=drop_in.cpp -P ${joiner}
                   DEPENDS ${headers} ${joiner})
target_sources(lapwing PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/drop_in.cpp cli/exporter.cpp)

# Higher levels cost these units build time and gain them nothing.
set_source_files_properties(cli/main.cpp cli/command_line.cpp cli/exporter.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(cli/commands.cpp cli/analysis.cpp cli/tools.cpp cli/gpu.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_source_files_properties(cli/engine.cpp cli/eigen.cpp cli/images.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)

# A link to the program for each tool that it replaces.
set(tool_table ${PROJECT_SOURCE_DIR}/include/lapwing/cli/tools/table.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tool_table})
file(STRINGS ${tool_table} tools REGEX "^ +{\"")
list(TRANSFORM tools REPLACE "^ +{\"([^\"]+).*" "$<TARGET_FILE_DIR:lapwing>/\\1${CMAKE_EXECUTABLE_SUFFIX}")
set(make_link create_symlink $<TARGET_FILE_NAME:lapwing>)
if(WIN32)
  set(make_link create_hardlink $<TARGET_FILE:lapwing>) # A symbolic link needs privileges there.
endif()
foreach(link IN LISTS tools)
  add_custom_command(TARGET lapwing POST_BUILD COMMAND ${CMAKE_COMMAND} -E ${make_link} ${link})
endforeach()
if(LAPWING_INSTALL)
  install(FILES ${tools} TYPE BIN OPTIONAL)
endif()

add_executable(digits digits/main.cpp)
target_link_libraries(digits PRIVATE lapwing::lapwing)

add_subdirectory(programs)
