# Builds a C program through bitcode, with mirctl replacing llc.
# Try: cmake -S examples/cmake -B target/cmake-example -DCMAKE_C_COMPILER=clang-22 && cmake --build target/cmake-example
cmake_minimum_required(VERSION 3.20)
project(collatz C)

find_program(MIRCTL mirctl REQUIRED)

function(add_source_through_bitcode target source)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${name}.o
    BYPRODUCTS ${name}.bc
    COMMAND ${CMAKE_C_COMPILER} -O2 -fPIC -emit-llvm -MD -MF ${name}.d -MT ${name}.o -c ${source} -o ${name}.bc
    COMMAND ${MIRCTL} --server auto llc -O2 -relocation-model=pic -filetype=obj ${name}.bc -o ${name}.o
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
endfunction()

add_executable(collatz)
set_target_properties(collatz PROPERTIES LINKER_LANGUAGE C)
foreach(name main steps)
  add_source_through_bitcode(collatz ${CMAKE_CURRENT_SOURCE_DIR}/../program/${name}.c)
endforeach()
