include("${CMAKE_CURRENT_LIST_DIR}/SPIRV-ToolsConfig.cmake")
set(SPIRV-Tools-link_INCLUDE_DIRS "${SPIRV-Tools_INCLUDE_DIRS}")
set(SPIRV-Tools-link_LIBRARIES SPIRV-Tools-link)
