# This is the cudnn-compat-config.cmake of a Python environment. It writes a cuDNN root into the build tree and uses
# that, so that nothing which is built depends on the environment's copy of the shim.

function(_cudnn_compat_write_root root)
  set(prefix "${CMAKE_CURRENT_LIST_DIR}/../../..")
  find_program(CUDNN_COMPAT_COMMAND cudnn-compat HINTS "${prefix}/bin" "${prefix}/Scripts")
  set(problem "The cudnn-compat command was not found.")
  if(CUDNN_COMPAT_COMMAND)
    execute_process(COMMAND "${CUDNN_COMPAT_COMMAND}" install "${root}" OUTPUT_QUIET ERROR_VARIABLE problem)
  endif()
  set(cudnn-compat_NOT_FOUND_MESSAGE "${problem}" PARENT_SCOPE)
endfunction()

if(NOT TARGET cudnn-compat::cudnn-compat)
  _cudnn_compat_write_root("${CMAKE_BINARY_DIR}/cudnn-compat-root")
  if(EXISTS "${CMAKE_BINARY_DIR}/cudnn-compat-root/include/cudnn_version.h")
    include("${CMAKE_BINARY_DIR}/cudnn-compat-root/lib/cmake/cudnn-compat/cudnn-compat-config.cmake")
  else()
    set(cudnn-compat_FOUND FALSE)
  endif()
endif()
