# cmake -S . -B build -DCMAKE_PREFIX_PATH="PREFIX;PREFIX/lib/spirel" && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(spirel_examples C CXX)

# A program on the C API, with its shaders built in.
find_package(Spirel 0.1 REQUIRED)
add_executable(variants variants.c)
target_link_libraries(variants PRIVATE Spirel::library)
spirel_add_shaders(variants SOURCES shaders/fog.frag shaders/quad.vert.hlsl HEADER shaders.h TARGET_ENV vulkan1.1)

# A program for SPIRV-Tools, which knows nothing of Spirel.
find_package(SPIRV-Tools-opt REQUIRED)
add_executable(optimize optimize.cpp)
target_link_libraries(optimize PRIVATE SPIRV-Tools-opt)
target_compile_features(optimize PRIVATE cxx_std_17)
