set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(catalog "${PROJECT_SOURCE_DIR}/catalog")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

file(GLOB generator_inputs codegen/*.py "${catalog}/cudnn_catalog/*.*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
# The catalog joins sys.path, not PYTHONPATH: pip keeps the build's requirements in that variable.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -B -c
          "import runpy, sys; sys.path[:0] = ['.', sys.argv.pop()]; runpy.run_module('codegen', run_name='__main__')"
          "${generated}" "${catalog}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  OUTPUT_VARIABLE drop_in_libraries
  COMMAND_ERROR_IS_FATAL ANY)

file(GLOB translation_sources CONFIGURE_DEPENDS descriptors/*.cpp legacy/*.cpp rnn/*.cpp)
file(GLOB other_sources CONFIGURE_DEPENDS abi/*.cpp loader/*.cpp replay/*.cpp trace/*.cpp)
add_library(cudnn_compat SHARED
  ${translation_sources} ${other_sources} optional_parts.cpp platform/linux.cpp "${generated}/exports.cpp")
target_include_directories(cudnn_compat PRIVATE . "${generated}")
target_compile_options(cudnn_compat PRIVATE -Wall -Wextra -Wshadow)
target_link_libraries(cudnn_compat PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# The core is never unloaded (nodelete), because descriptors and callbacks may outlive a dlclose of the drop-in.
target_link_options(cudnn_compat PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map" "LINKER:-z,nodelete")
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(cudnn_compat PRIVATE "LINKER:--no-undefined")
  # `run` preloads the core. A shared libstdc++ would come with it, ahead of the newer one that a program may carry.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-static-libstdc++" has_static_runtime)
  if(has_static_runtime)
    target_link_options(cudnn_compat PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  # A call's cost is mostly cache misses, after cuDNN's own long path. Inlining across files makes them fewer.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT can_inline_across_files LANGUAGES CXX)
  set_target_properties(cudnn_compat PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
endif()
set_target_properties(cudnn_compat PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS cudnn_compat DESTINATION cudnn_shim/native/lib)

add_library(cudnn_compat_redirect SHARED platform/linux_redirect.cpp)
target_compile_options(cudnn_compat_redirect PRIVATE -Wall -Wextra -Wshadow -fno-exceptions)
target_link_libraries(cudnn_compat_redirect PRIVATE ${CMAKE_DL_LIBS})
# With a DT_RPATH, its own folder is searched before LD_LIBRARY_PATH.
target_link_options(cudnn_compat_redirect PRIVATE "LINKER:--as-needed" "LINKER:--disable-new-dtags")
set_target_properties(cudnn_compat_redirect PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS cudnn_compat_redirect DESTINATION cudnn_shim/native/lib)

add_library(drop_in OBJECT "${generated}/drop_in.cpp")
set_target_properties(drop_in PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Each drop-in library is a file of its own, because symlinks fail with preloading, ldconfig and direct linking.
foreach(file IN LISTS drop_in_libraries)
  string(REGEX REPLACE "^lib(.*)\\.so\\.8$" "\\1" name "${file}")
  add_library(drop_in_${name} SHARED $<TARGET_OBJECTS:drop_in>)
  target_link_libraries(drop_in_${name} PRIVATE cudnn_compat)
  target_link_options(drop_in_${name} PRIVATE "LINKER:--as-needed" "LINKER:--version-script=${generated}/${file}.map")
  set_target_properties(drop_in_${name} PROPERTIES
    OUTPUT_NAME "${name}" SUFFIX ".so.8" INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS drop_in_${name} DESTINATION cudnn_shim/native/lib)
endforeach()

target_sources(drop_in_cudnn_cnn_infer PRIVATE packaging/dispatcher_hook.cpp)

install(DIRECTORY "${generated}/include" DESTINATION cudnn_shim/native)
install(FILES packaging/libcudnn.ld DESTINATION cudnn_shim/native/lib/link RENAME libcudnn.so)
install(FILES packaging/cudnn-compat-config.cmake DESTINATION cudnn_shim/native/lib/cmake/cudnn-compat)
# find_package looks in this folder when the environment's bin is on PATH.
if(SKBUILD)
  install(FILES packaging/cudnn-compat-config.cmake DESTINATION "${SKBUILD_DATA_DIR}/share/cmake/cudnn-compat")
endif()
