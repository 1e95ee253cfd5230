set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(catalog "${PROJECT_SOURCE_DIR}/catalog")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB generator_inputs
  codegen/*.py "${catalog}/cudnn_catalog/*.*" abi/*.h descriptors/* inline/* legacy/* rnn/* vendored/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
# The catalog joins sys.path, not PYTHONPATH: pip keeps the build's requirements in that variable.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -B -c
          "import runpy, sys; sys.path[:0] = ['.', sys.argv.pop()]; runpy.run_module('codegen', run_name='__main__')"
          "${generated}" "${catalog}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  OUTPUT_VARIABLE drop_in_names
  COMMAND_ERROR_IS_FATAL ANY)

install(DIRECTORY "${generated}/vendored/" DESTINATION cudnn_shim/vendored)
if(CMAKE_CXX_COMPILER_LOADED)
  include(libraries.cmake)
endif()
