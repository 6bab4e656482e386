# Spirel's drop-in for the SPIRV-Tools libraries, under the names of their targets. With SPIREL_STATIC set, SPIRV-Tools,
# SPIRV-Tools-opt and SPIRV-Tools-link are static.

get_filename_component(SPIRV-Tools_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}/../../../include/spirel" ABSOLUTE)
set(SPIRV-Tools_LIBRARIES SPIRV-Tools)

function(_spirel_import target library is_static needs)
  if(TARGET ${target})
    return()
  endif()
  get_filename_component(path "${CMAKE_CURRENT_LIST_DIR}/../lib${library}" ABSOLUTE)
  if(is_static)
    add_library(${target} STATIC IMPORTED)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${path}.a" IMPORTED_LINK_INTERFACE_LANGUAGES CXX)
    list(APPEND needs @SYSTEM@)
  else()
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${path}.so" IMPORTED_SONAME "lib${library}.so")
  endif()
  set_target_properties(${target} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${SPIRV-Tools_INCLUDE_DIRS}" INTERFACE_LINK_LIBRARIES "${needs}")
endfunction()

_spirel_import(SPIRV-Tools SPIRV-Tools "${SPIREL_STATIC}" "")
_spirel_import(SPIRV-Tools-shared SPIRV-Tools FALSE "")
_spirel_import(SPIRV-Tools-static SPIRV-Tools TRUE "")
_spirel_import(SPIRV-Tools-opt SPIRV-Tools-opt "${SPIREL_STATIC}" SPIRV-Tools)
_spirel_import(SPIRV-Tools-link SPIRV-Tools-link "${SPIREL_STATIC}" SPIRV-Tools-opt)
