# find_package(lapwing [COMPONENTS xsimd json eigen stb cli11 protozero]) defines the target lapwing::lapwing and the
# functions of the files below. Naming a component is the same as passing it to lapwing_require.

include("${CMAKE_CURRENT_LIST_DIR}/lapwingTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LapwingDependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LapwingHotCode.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LapwingIsa.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LapwingModel.cmake")

lapwing_use_installed_dependencies()
lapwing_leave_out_formats()
lapwing_require(${lapwing_FIND_COMPONENTS})
