/* A linker script, installed as libcudnn.so. The -lcudnn in an old Makefile then means the core and cuDNN 9. */
INPUT(-lcudnn_compat -l:libcudnn.so.9)
