cmake_minimum_required(VERSION 3.20)
project(cudnn_compat LANGUAGES NONE)

# Without a C++ compiler, or on another system, the package has all but the shim's libraries. On Windows they come
# from tools/wheels, which sets a compiler.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(CheckLanguage)
  check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_subdirectory(shim/native)
install(DIRECTORY fixtures/recordings/ DESTINATION cudnn_harness FILES_MATCHING PATTERN "*.zip")
