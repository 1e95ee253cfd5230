# The core, built with whatever CMAKE_CXX_FLAGS say, over a stand-in for cuDNN 9. HEADERS lists cuDNN 9's and CUDA's.
cmake_minimum_required(VERSION 3.20)
project(core_test LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_subdirectory(../.. product EXCLUDE_FROM_ALL)
set(overlay "${CMAKE_BINARY_DIR}/product/shim/native/generated/include")

file(WRITE "${CMAKE_BINARY_DIR}/stand_in.map" "libcudnn.so.9 { global: *; };")
add_library(cudnn SHARED stand_in.cpp)
target_include_directories(cudnn SYSTEM PUBLIC ${HEADERS})
target_link_options(cudnn PRIVATE "LINKER:--version-script=${CMAKE_BINARY_DIR}/stand_in.map")
set_target_properties(cudnn PROPERTIES SUFFIX ".so.9")

file(TOUCH "${CMAKE_BINARY_DIR}/empty.cpp")
foreach(part graph ops cnn adv)
  add_library(cudnn_${part} SHARED "${CMAKE_BINARY_DIR}/empty.cpp")
  set_target_properties(cudnn_${part} PROPERTIES SUFFIX ".so.9")
endforeach()

add_executable(core_test core_test.cpp)
target_include_directories(core_test PRIVATE "${overlay}")
target_link_libraries(core_test PRIVATE cudnn_compat cudnn pthread)

# Here for clang-tidy. The tests build these against the real libraries.
add_library(programs OBJECT EXCLUDE_FROM_ALL life_cycles.cpp ../../fixtures/programs/train_lstm.cpp
  ../../benchmarks/rnn.cpp ../gpu/faulty_cudnn.cpp)
target_include_directories(programs PRIVATE "${overlay}")
target_include_directories(programs SYSTEM PRIVATE ${HEADERS})
