# find_package(Spirel) gives:
#
#   Spirel::library      the shared libspirel, with spirel.h
#   Spirel::static       the static one
#   Spirel::spirel       the command
#   spirel_add_shaders   a function that compiles and optimises shaders

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Spirel_FOUND FALSE)
  set(Spirel_NOT_FOUND_MESSAGE "Spirel needs CMake 3.20 or later")
  return()
endif()

if(NOT TARGET Spirel::spirel)
  get_filename_component(_spirel "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(Spirel::spirel IMPORTED)
  add_library(Spirel::library SHARED IMPORTED)
  add_library(Spirel::static STATIC IMPORTED)
  set_target_properties(Spirel::spirel PROPERTIES IMPORTED_LOCATION "${_spirel}/bin/spirel")
  set_target_properties(Spirel::library PROPERTIES
    IMPORTED_LOCATION "${_spirel}/lib/@SHARED@"
    INTERFACE_INCLUDE_DIRECTORIES "${_spirel}/include")
  set_target_properties(Spirel::static PROPERTIES
    IMPORTED_LOCATION "${_spirel}/lib/libspirel.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_spirel}/include"
    INTERFACE_LINK_LIBRARIES "@SYSTEM@")
  unset(_spirel)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/SpirelShaders.cmake")
