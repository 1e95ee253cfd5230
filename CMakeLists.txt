cmake_minimum_required(VERSION 3.20)
project(cudnn_compat LANGUAGES NONE)

# Elsewhere the package installs with the analyzer alone.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  add_subdirectory(shim/native)
endif()

install(DIRECTORY fixtures/recordings/ DESTINATION cudnn_harness FILES_MATCHING PATTERN "*.zip")
