"""A small LSTM through the Python bindings."""

import cupy
import numpy as np

import cudnn_shim as cudnn

FLOAT = 0


def tensor(*dims):
    descriptor = cudnn.cudnnCreateTensorDescriptor()
    strides = [int(np.prod(dims[i + 1 :])) for i in range(len(dims))]
    cudnn.cudnnSetTensorNdDescriptor(descriptor, FLOAT, len(dims), dims, strides)
    return descriptor


def legacy_rnn(handle, hidden=16, dropout=None):
    rnn = cudnn.cudnnCreateRNNDescriptor()
    cudnn.cudnnSetRNNDescriptor_v6(handle, rnn, hidden, 2, dropout, 0, 0, cudnn.CUDNN_LSTM, 0, FLOAT)
    return rnn


class Problem:
    def __init__(self, handle, rnn, width=8, batch=4, steps=5, hidden=16, spare=1):
        self.handle, self.rnn, self.steps = handle, rnn, steps
        self.x_desc, self.y_desc = [tensor(batch, width, 1)] * steps, [tensor(batch, hidden, 1)] * steps
        count = cudnn.cudnnGetRNNParamsSize(handle, rnn, self.x_desc[0], FLOAT) // 4
        self.w_desc = cudnn.cudnnCreateFilterDescriptor()
        cudnn.cudnnSetFilterNdDescriptor(self.w_desc, FLOAT, 0, 3, [count, 1, 1])
        random = np.random.RandomState(width)
        self.x = cupy.asarray(random.uniform(-1, 1, (steps, batch, width)).astype("f4"))
        self.w = cupy.asarray(random.uniform(-0.5, 0.5, count).astype("f4"))
        self.y = cupy.asarray(np.zeros((steps, batch, hidden), "f4"))
        self.work = cupy.empty(spare * cudnn.cudnnGetRNNWorkspaceSize(handle, rnn, steps, self.x_desc), "u1")
        self.reserve = cupy.empty(cudnn.cudnnGetRNNTrainingReserveSize(handle, rnn, steps, self.x_desc), "u1")
        cupy.cuda.runtime.deviceSynchronize()

    def head(self, x=None, y=None):
        x, y, none = self.x if x is None else x, self.y if y is None else y, [None] * 4
        return self.handle, self.rnn, self.steps, self.x_desc, x, *none, self.w_desc, self.w, self.y_desc, y, *none

    def infer(self, x=None, y=None):
        cudnn.cudnnRNNForwardInference(*self.head(x, y), self.work, self.work.nbytes)
        return self.y

    def train(self):
        cudnn.cudnnRNNForwardTraining(*self.head(), self.work, self.work.nbytes, self.reserve, self.reserve.nbytes)
        return self.y
