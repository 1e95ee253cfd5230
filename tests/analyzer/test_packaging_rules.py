"""Each line that says HIT must be found, and no other."""

import pytest

LIBRARIES = {
    "load.c": """
        void *a = dlopen("libcudnn.so.8", RTLD_NOW);  // HIT
        // dlopen("libcudnn.so.8")
        void warn() { puts("could not find libcudnn.so.8"); }
        #pragma comment(lib, "cudnn_ops_infer64_8.lib")  // HIT
    """,
    "either.c": 'const char *names[] = {"libcudnn.so.9", "libcudnn.so.8"};\n',
    "load.py": '''
        """Needs libcudnn.so.8."""
        lib = ctypes.WinDLL("cudnn64_8.dll")  # HIT
        blas = ctypes.CDLL("libcublas.so.8")
    ''',
    "CMakeLists.txt": """
        target_link_libraries(a cudnn cudnn_cnn_infer)  # HIT
        foreach(part ops_infer cnn_train)  # HIT
        endforeach()
        if(CUDNN_MAJOR LESS 9)
          target_link_libraries(a cudnn_adv_train)
        endif()
        message(STATUS "cudnn_ops_infer is gone")
    """,
    "parts.cmake": """
        find_library(found cudnn_${part}_${kind})
        foreach(use infer train)
          find_library(found cudnn_ops_${use})  # HIT
        endforeach()
    """,
    "Makefile": "LIBS += -lcudnn_ops_infer # HIT\nLIBS += -lcudnn -lcudnn_ops\nLIBS += -lcudnn_static # HIT\n",
    "bundle": "#!/bin/bash\ncp $LIB/libcudnn.so.8 dist/  # HIT\necho copied libcudnn.so.8\n",
    "Dockerfile": "FROM a\n# COPY libcudnn.so.8\nCOPY --from=b /lib/libcudnn_adv_train.so.8 /lib/ # HIT\n",
}

SYMLINKS = {
    "Dockerfile": """
        FROM a
        RUN ln -s /lib/libcudnn.so.9 /lib/libcudnn.so.8  # HIT
        RUN ln -s /lib/libcudnn.so.9 /lib/libcudnn.so
    """,
    "a.sh": 'for f in libcudnn*.so.9; do\n  ln -sf "$f" "${f%.9}.8"  # HIT\ndone\n',
    "a.py": 'os.symlink("libcudnn_ops.so.9", "libcudnn_ops_infer.so.8")  # HIT\n',
    "a.cmake": "file(CREATE_LINK libcudnn.so.9 libcudnn.so.8 SYMBOLIC)  # HIT\n",
}

IMAGES = {
    "Dockerfile": """
        ARG CUDA=12.6.2
        FROM nvidia/cuda:${CUDA}-cudnn8-devel-ubuntu22.04  # HIT
        FROM nvidia/cuda:12.4.1-cudnn9-devel-ubuntu22.04  # HIT
        FROM nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04
        FROM nvidia/cuda:12.3.2-cudnn9-devel-ubuntu22.04
        FROM pytorch/pytorch:2.4.0-cuda12.4-cudnn9-runtime
        RUN apt-get install -y \\
            libcudnn9-cuda-12 \\
            libcudnn9-dev  # HIT
        RUN apt-get purge libcudnn8
    """,
    "a.sh": "sudo yum install libcudnn8-devel  # HIT\n",
    "compose.yml": """
        services:
          # image: nvidia/cuda:12.6.2-cudnn8-runtime-ubuntu22.04
          app:
            image: nvidia/cuda:12.6.2-cudnn8-runtime-ubuntu22.04  # HIT
    """,
}

PINS = {
    "requirements.txt": """
        nvidia-cudnn-cu12==8.9.7.29  # HIT
        nvidia_cudnn_cu11<9  # HIT
        CTranslate2~=4.4.0  # HIT
        ctranslate2~=4.4
        ctranslate2>=4.0,<5
        # torch==2.1.0
        torch==2.1.0+cpu
        torch==2.2.0; sys_platform == "darwin"
        onnxruntime==1.16.0
        onnxruntime-gpu==1.16.0  # HIT
    """,
    "requirements/gpu.in": "torch>=2.4\nctranslate2<4.5  # HIT\n",
    "pyproject.toml": """
        [project]
        description = "torch==2.0"
        dependencies = [
          "torch>=2.4",
          "ctranslate2==4.4.0",  # HIT
        ]
        [project.optional-dependencies]
        gpu = ["nvidia-cudnn-cu12==8.*"]  # HIT
        [tool.poetry.dependencies]
        ctranslate2 = "^3.24"  # HIT
        torch = "^2.1"
        onnxruntime-gpu = { version = "~1.17", optional = true }  # HIT
    """,
    "setup.py": """
        raise SystemExit("never run")
        setup(install_requires=["ctranslate2>=4,<4.5", "numpy<2"])  # HIT
    """,
    "setup.cfg": "[options]\ninstall_requires =\n    numpy<2\n    torch<2.4  # HIT\n",
    "environment.yml": """
        dependencies:
          - python=3.8
          - cudnn=8.9  # HIT
          - conda-forge::cudnn>=8
          - pip:
              - ctranslate2==4.4.0  # HIT
    """,
    "Dockerfile": 'FROM a\nRUN pip install numpy "ctranslate2<4.5"  # HIT\nRUN conda install cudnn=8.9  # HIT\n',
}

CUPY = {
    "a.py": """
        import cupy as cp
        from cupy import cudnn  # HIT
        import cupyx.cudnn  # HIT
        from cupy.cuda.cudnn import CuDNNError  # HIT
        from torch.backends import cudnn as other
        text = "cupy.cudnn"
    """,
    "b.py": "import cupy as xp\nhandle = xp.cuda.cudnn.create()  # HIT\n",
    "c.py": 'import importlib\nimportlib.import_module("cupyx.cudnn")  # HIT\n',
    "d.pyx": "from cupy_backends.cuda.libs cimport cudnn  # HIT\n",
    "cured.py": "import cudnn_shim.auto\nfrom cupy import cudnn\n",
}

HEADERS = {
    "a.cu": """
        #include <cudnn_ops_infer.h>  // HIT
        #include "cudnn_v8.h"  // HIT
        #include <cudnn_ops.h>
        #if __has_include(<cudnn_adv_train.h>)
        #include <cudnn_adv_train.h>
        #endif
    """,
    "a.cmake": "find_path(DIR cudnn_cnn_infer.h)  # HIT\nfind_path(DIR NAMES cudnn_v8.h cudnn.h)\n",
    "a.pxd": 'cdef extern from "cudnn_adv_infer.h":  # HIT\n    pass\n',
}

LOOKUPS = {
    "a.py": """
        lib = ctypes.CDLL("libcudnn.so")
        lib.cudnnRNNForwardInference.restype = int  # HIT
        getattr(lib, "cudnnSetRNNDescriptor_v6")(handle)  # HIT
        lib["cudnnRNNBackwardData"]  # HIT
        if hasattr(lib, "cudnnRNNSetClip"):
            lib.cudnnRNNSetClip()
        maybe = getattr(lib, "cudnnRNNGetClip", None)
        print("cudnnRNNForwardTraining")
        if lib.cudnnGetVersion() < 9000:
            lib.cudnnRNNForwardTraining()
    """,
    "embedded.py": """
        code = '''
            // cudnnRNNGetClip(a);
            err = cudnnRNNSetClip(%(handle)s, desc);  // HIT
        '''
    """,
    "a.pyx": """
        cdef extern from "cudnn.h":
            int cudnnRNNSetClip(void *)  # HIT
        def f():
            # cudnnRNNSetClip
            cudnnRNNSetClip(NULL)  # HIT
    """,
}

RULES = {
    "library-name": LIBRARIES,
    "version-symlink": SYMLINKS,
    "image-or-package": IMAGES,
    "dependency-pin": PINS,
    "cupy-cudnn": CUPY,
    "removed-header": HEADERS,
    "removed-api": LOOKUPS,
}


@pytest.mark.parametrize(("rule", "name"), [(rule, name) for rule, files in RULES.items() for name in files])
def test_rule(check, rule, name):
    check(rule, {name: RULES[rule][name]})


def test_both_majors_at_once_are_named(check):
    (found,) = check("dependency-pin", {"requirements.txt": "torch==2.5.1\nctranslate2==4.4.0 # HIT\n"})
    assert found.message == "ctranslate2==4.4.0 needs cuDNN 8 or older, but torch==2.5.1 needs cuDNN 9"
    assert found.shim_cures
