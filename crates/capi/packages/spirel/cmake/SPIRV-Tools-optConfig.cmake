include("${CMAKE_CURRENT_LIST_DIR}/SPIRV-ToolsConfig.cmake")
set(SPIRV-Tools-opt_INCLUDE_DIRS "${SPIRV-Tools_INCLUDE_DIRS}")
set(SPIRV-Tools-opt_LIBRARIES SPIRV-Tools-opt)
