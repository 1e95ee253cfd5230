# find_package(cudnn-compat) gives the target cudnn-compat::cudnn-compat. This file is part of a root that
# `cudnn-compat install` wrote, and finds the rest from its own place, so that the root can be moved.

if(TARGET cudnn-compat::cudnn-compat)
  return()
endif()

# Finds CUDA's headers for the host compiler. Those of the project's own toolkit come before those that install found.
function(_cudnn_compat_find_cuda result root)
  foreach(toolkit IN ITEMS "${CUDAToolkit_ROOT}" "$ENV{CUDAToolkit_ROOT}" "${CUDA_TOOLKIT_ROOT_DIR}")
    if(toolkit)
      file(GLOB folders "${toolkit}/include" "${toolkit}/targets/*/include")
      list(APPEND candidates ${folders})
    endif()
  endforeach()
  list(APPEND candidates ${CUDAToolkit_INCLUDE_DIRS} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  foreach(folder IN LISTS candidates)
    if(EXISTS "${folder}/cuda_runtime.h")
      set(${result} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  file(STRINGS "${root}/lib/cmake/cudnn-compat/cuda-headers.txt" folders ENCODING UTF-8)
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

function(_cudnn_compat_define)
  get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  if(NOT EXISTS "${root}/include/cudnn_version.h")
    set(cudnn-compat_FOUND FALSE PARENT_SCOPE)
    set(cudnn-compat_NOT_FOUND_MESSAGE "${root} has no cuDNN 9 headers. Run cudnn-compat install again." PARENT_SCOPE)
    return()
  endif()

  # CMake gives the build tree a run path to an imported library, and takes it out again when it installs.
  set(target cudnn-compat::cudnn-compat)
  add_library(${target} SHARED IMPORTED)
  if(WIN32)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${root}/bin/cudnn_compat9.dll" IMPORTED_IMPLIB "${root}/lib/x64/cudnn.lib")
  else()
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${root}/lib/libcudnn_compat9.so" IMPORTED_SONAME libcudnn_compat9.so)
  endif()

  # A target's own include folders come before those of the targets that it links, and one of them may hold the real
  # cudnn.h. So ours is put first for each target that links this one, directly or not.
  set_target_properties(${target} PROPERTIES
    INTERFACE_COMPILE_OPTIONS "-I${root}/include"
    INTERFACE_CUDNN_COMPAT_IS_USED ON
    COMPATIBLE_INTERFACE_BOOL CUDNN_COMPAT_IS_USED)
  include_directories(BEFORE "$<$<BOOL:$<TARGET_PROPERTY:CUDNN_COMPAT_IS_USED>>:${root}/include>")

  # With -idirafter, any other CUDA headers that the project brings win over these. nvcc has its own.
  _cudnn_compat_find_cuda(cuda_folders "${root}")
  foreach(folder IN LISTS cuda_folders)
    if(MSVC)
      set(option "-I${folder}")
    else()
      set(option "-idirafter${folder}")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:${option}>")
  endforeach()
endfunction()

_cudnn_compat_define()
