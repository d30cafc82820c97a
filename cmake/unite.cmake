# lapwing_unite(unit sources...) writes one source file that stands for several. Most of a small unit's compile time
# goes on its headers, and this way they are read once. Each source gets a namespace, so their own names cannot clash.
#
# As a script: cmake -DUNIT=FILE -DSOURCES="A;B" -P unite.cmake

cmake_policy(VERSION 3.21)

function(lapwing_unite unit)
  foreach(source IN LISTS ARGN)
    get_filename_component(source ${source} ABSOLUTE)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(name ${source} NAME_WE)
    file(READ ${source} text)
    string(REGEX MATCH "^((#include [^\n]*|//[^\n]*|\r?)\n)*" head "${text}")
    string(REGEX MATCHALL "#include [<\"][^>\"]+[>\"]" lines "${head}")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "#include .(.*)." "${folder}/\\1" beside "${line}")
      if(line MATCHES "\"" AND EXISTS ${beside})
        set(line "#include \"${beside}\"")
      endif()
      string(APPEND includes "${line}\n")
    endforeach()
    string(APPEND bodies "namespace ${name}_unit {\n#include \"${source}\"\n}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${unit} CONTENT "${includes}\n${bodies}" @ONLY)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  lapwing_unite(${UNIT} ${SOURCES})
endif()
