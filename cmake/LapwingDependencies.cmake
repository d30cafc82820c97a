# The header-only libraries that parts of Lapwing use. Those that are installed are on lapwing::lapwing's include path;
# none is needed until a header that uses it is included. lapwing_require(xsimd json ...) makes sure of some, and
# downloads a pinned version where there is no other.
#
#   xsimd    backends/simd.hpp and lapwing_runtime_isa      eigen   backends/eigen.hpp
#   json     reports/json.hpp, load.hpp                     stb     io/image_file.hpp
#   cli11    cli/                                           protozero  load.hpp and cli/
#   vulkan   devices/vulkan.hpp. It is never downloaded: without it, the program has no GPU.
#   sndfile  io/wav.hpp. The same: without it, the program reads no WAV files.
#
# To use a copy of your own, define its usual target first, or set LAPWING_<name>_DIR to its include folder.

include_guard(GLOBAL)

set(LAPWING_WITHOUT "" CACHE STRING "Model formats whose importers are left out, as in onnx;caffe2")

# Sets `target` (the library's usual one), `header`, `subdirectory` (of a download) and `source`.
macro(_lapwing_describe name)
  set(subdirectory include)
  if("${name}" STREQUAL "xsimd")
    set(target xsimd)
    set(header xsimd/xsimd.hpp)
    set(source GIT_REPOSITORY https://github.com/xtensor-stack/xsimd.git
               GIT_TAG 1f8dd9c8e162968d9b4ff0251c56d431b8777f36) # 13.2.0
  elseif("${name}" STREQUAL "json")
    set(target nlohmann_json::nlohmann_json)
    set(header nlohmann/json.hpp)
    set(source URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
               URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
  elseif("${name}" STREQUAL "eigen")
    set(target Eigen3::Eigen)
    set(header Eigen/Core)
    set(subdirectory .)
    set(source GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git
               GIT_TAG 3147391d946bb4b6c68edd901f2add6ac1f31f8c) # 3.4.0
  elseif("${name}" STREQUAL "stb")
    set(target stb::stb)
    set(header stb_image.h)
    set(subdirectory .)
    set(source GIT_REPOSITORY https://github.com/nothings/stb.git
               GIT_TAG 31c1ad37456438565541f4919958214b6e762fb4) # stb_image 2.30
  elseif("${name}" STREQUAL "cli11")
    set(target CLI11::CLI11)
    set(header CLI/CLI.hpp)
    set(source GIT_REPOSITORY https://github.com/CLIUtils/CLI11.git
               GIT_TAG 6c7b07a878ad834957b98d0f9ce1dbe0cb204fc9) # 2.4.2
  elseif("${name}" STREQUAL "protozero")
    set(target protozero::protozero)
    set(header protozero/pbf_reader.hpp)
    set(source GIT_REPOSITORY https://github.com/mapbox/protozero.git
               GIT_TAG f379578a3f7c8162aac0ac31c2696de09a5b5f93) # 1.7.1
  elseif("${name}" STREQUAL "vulkan")
    set(target Vulkan::Headers)
    set(header vulkan/vulkan_core.h)
    set(source "")
  elseif("${name}" STREQUAL "sndfile")
    set(target sndfile::headers)
    set(header sndfile.h)
    set(source "")
  elseif("${name}" STREQUAL "doctest")
    set(target doctest::doctest)
    set(header doctest/doctest.h)
    set(subdirectory .)
    set(source GIT_REPOSITORY https://github.com/doctest/doctest.git
               GIT_TAG 1da23a3e8119ec5cce4f9388e91b065e20bf06f5) # 2.4.12
  else()
    message(FATAL_ERROR "Lapwing has no dependency '${name}'; there are xsimd, json, eigen, stb, cli11, protozero, vulkan and sndfile")
  endif()
endmacro()

# Appends to a property of lapwing::lapwing, leaving this machine's paths out of an installed package.
function(_lapwing_append property value)
  get_target_property(library lapwing::lapwing ALIASED_TARGET)
  if(library)
    set_property(TARGET ${library} APPEND PROPERTY ${property} "$<BUILD_INTERFACE:${value}>")
  else()
    set_property(TARGET lapwing::lapwing APPEND PROPERTY ${property} "${value}")
  endif()
endfunction()

# Sets `out` to the folder that holds lapwing/.
function(lapwing_include_folder out)
  get_target_property(folders lapwing::lapwing INTERFACE_INCLUDE_DIRECTORIES)
  list(GET folders 0 folder)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" folder "${folder}")
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

function(_lapwing_use name may_download)
  _lapwing_describe(${name})
  if(TARGET ${target})
    _lapwing_append(INTERFACE_LINK_LIBRARIES ${target})
    return()
  endif()
  find_path(LAPWING_${name}_DIR ${header} PATH_SUFFIXES eigen3 stb DOC "The folder that holds ${header}")
  set(folder "${LAPWING_${name}_DIR}")
  if(NOT folder AND may_download AND source)
    message(STATUS "Lapwing: ${header} is not installed; using a pinned download")
    include(FetchContent)
    set(CMAKE_POLICY_DEFAULT_CMP0135 NEW)
    # A folder that does not exist keeps the library's own CMakeLists.txt out of the build.
    FetchContent_Declare(lapwing_${name} ${source} SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(lapwing_${name})
    FetchContent_GetProperties(lapwing_${name} SOURCE_DIR folder)
    string(APPEND folder /${subdirectory})
  endif()
  if(folder)
    _lapwing_append(INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    _lapwing_append(INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${folder}")
  endif()
endfunction()

function(lapwing_require)
  foreach(name IN LISTS ARGN)
    _lapwing_use(${name} TRUE)
  endforeach()
endfunction()

function(lapwing_leave_out_formats)
  lapwing_include_folder(folder)
  foreach(format IN LISTS LAPWING_WITHOUT)
    string(TOLOWER ${format} format)
    if(NOT EXISTS "${folder}/lapwing/formats/${format}/format.hpp")
      message(FATAL_ERROR "LAPWING_WITHOUT names '${format}', which is no model format of Lapwing's")
    endif()
    string(TOUPPER ${format} format)
    _lapwing_append(INTERFACE_COMPILE_DEFINITIONS LAPWING_WITHOUT_${format})
  endforeach()
endfunction()

function(lapwing_use_installed_dependencies)
  # The host's include folders would break a build for a board.
  if(CMAKE_SYSTEM_NAME MATCHES "^Generic")
    return()
  endif()
  foreach(name xsimd json eigen stb cli11 protozero vulkan sndfile)
    _lapwing_use(${name} FALSE)
  endforeach()
  if(CMAKE_DL_LIBS)
    _lapwing_append(INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS})
  endif()
  find_package(Threads QUIET)
  if(CMAKE_THREAD_LIBS_INIT)
    _lapwing_append(INTERFACE_LINK_LIBRARIES "${CMAKE_THREAD_LIBS_INIT}")
  endif()
endfunction()
