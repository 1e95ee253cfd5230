"""Each line that says HIT must be found, and no other."""

import pytest

NUMBERS = {
    "a.cpp": """
        void f() {
          cudnnStatus_t s = cudnnConvolutionForward(a);
          if (s == 9) fall_back();  // HIT
          if (s != 0) fail();
          if ((int)s == 3) fail();  // HIT
          switch (s) {
            case 0: break;
            case 8: retry();  // HIT
          }
          cudaError_t e = cudaMalloc(&p, n);
          if (e == 2) fail();
          if (dims == 4) nchw();
          return static_cast<cudnnStatus_t>(3);  // HIT
        }
    """,
    "table.c": """
        static const char *names[] = {"ok", "not initialized", "alloc failed"};
        void report(cudnnStatus_t status) { puts(names[status]); }  // HIT
    """,
    "own.h": """
        #define MY_CUDNN_BAD_PARAM 3  // HIT
        #define MY_CUBLAS_BAD_PARAM 3
    """,
    "a.py": """
        lib = ctypes.CDLL("libcudnn.so")
        CUDNN_STATUS_SUCCESS = 0
        CUDNN_STATUS_NOT_SUPPORTED = 9  # HIT
        CUDNN_DATA_INT8 = 3
        errors = {
            3: cudnnBadParam,  # HIT
        }
        def f():
            rc = lib.cudnnSoftmaxForward(h)
            if rc == 4:  # HIT
                pass
            if rc in (0, 6):  # HIT
                pass
        def g():
            rc = subprocess.call(x)
            return rc == 3
    """,
    "both.py": """
        if cudnn_version >= 90000:
            CUDNN_STATUS_BAD_PARAM = 2000
        else:
            CUDNN_STATUS_BAD_PARAM = 3
    """,
    "a.pxd": "cpdef enum:\n    CUDNN_STATUS_VERSION_MISMATCH = 14  # HIT\n    CUDNN_RNN_GRU = 3\n",
}

SUBCODES = {
    "a.cpp": """
        bool works() {
          auto s = cudnnBackendFinalize(plan);
          if (s == CUDNN_STATUS_NOT_SUPPORTED) return false;  // HIT
          if (s != CUDNN_STATUS_SUCCESS) fail();
          if (CUDNN_STATUS_CATEGORY(s) == CUDNN_STATUS_BAD_PARAM) fail();
          switch (s) {
            case CUDNN_STATUS_INTERNAL_ERROR: retry();  // HIT
          }
        #if CUDNN_MAJOR < 9
          if (s == CUDNN_STATUS_NOT_SUPPORTED) return false;
        #endif
        }
    """,
    "a.py": """
        status = lib.cudnnBackendExecute(handle, plan, pack)
        if status == CUDNN_STATUS_NOT_SUPPORTED:  # HIT
            pass
    """,
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers(check, name):
    check("status-number", {name: NUMBERS[name]})


@pytest.mark.parametrize("name", SUBCODES)
def test_subcodes(check, name):
    check("status-subcode", {name: SUBCODES[name]})
