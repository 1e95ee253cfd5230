#include "stand_in.h"

#include <algorithm>
#include <atomic>
#include <tuple>

namespace {

constexpr cudnnStatus_t kOk = CUDNN_STATUS_SUCCESS;
thread_local stand_in::Call last;
std::atomic<long> live;
std::atomic<long> changed;
std::atomic<long> asked;
thread_local long forwards;
int stride_sign = 1;

int signed_stride(int stride) { return stride_sign * stride; }

template <class Descriptor>
cudnnStatus_t create(Descriptor** descriptor) {
  *descriptor = new Descriptor{};
  ++live;
  ++changed;
  return kOk;
}

template <class Descriptor>
cudnnStatus_t destroy(Descriptor* descriptor) {
  live -= descriptor != nullptr ? 1 : 0;
  delete descriptor;
  return kOk;
}

template <class Descriptor>
cudnnStatus_t assign(Descriptor* descriptor, const Descriptor& value) {
  *descriptor = value;
  ++changed;
  return kOk;
}

cudnnTensorStruct shape(cudnnDataType_t type, int rank, const int* dims, const int* strides) {
  cudnnTensorStruct tensor{type, rank, {}, {}, {}};
  std::copy_n(dims, rank, tensor.dims.begin());
  std::transform(strides, strides + rank, tensor.strides.begin(), signed_stride);
  return tensor;
}

}  // namespace

const stand_in::Call& stand_in::last_call() { return last; }
long stand_in::live_descriptors() { return live; }
long stand_in::changes() { return changed; }
long stand_in::getter_calls() { return asked; }
long stand_in::forward_calls() { return forwards; }
void stand_in::hide_strides(bool should_hide) { stride_sign = should_hide ? -1 : 1; }

size_t cudnnGetVersion() { return CUDNN_VERSION; }
cudnnStatus_t cudnnGraphVersionCheck() { return kOk; }
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create(handle); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return kOk;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  *stream = handle->stream;
  return kOk;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* d) { return create(d); }
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* d) { return create(d); }
cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* d) { return create(d); }
cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* d) { return create(d); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t d) { return destroy(d); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t d) { return destroy(d); }
cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t d) { return destroy(d); }
cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t d) { return destroy(d); }

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t d, cudnnDataType_t type, int rank, const int* dims,
                                         const int* strides) {
  return assign(d, shape(type, rank, dims, strides));
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t d, int room, cudnnDataType_t* type, int* rank,
                                         int* dims, int* strides) {
  *type = d->type;
  *rank = d->rank;
  std::copy_n(d->dims.begin(), std::min(room, d->rank), dims);
  std::transform(d->strides.begin(), d->strides.begin() + std::min(room, d->rank), strides, signed_stride);
  ++asked;
  return kOk;
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type,
                                         cudnnTensorFormat_t /*format*/, int rank, const int* dims) {
  return assign(d, {shape(type, rank, dims, dims)});
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t d, int room, cudnnDataType_t* type,
                                         cudnnTensorFormat_t* /*format*/, int* rank, int* dims) {
  std::array<int, CUDNN_DIM_MAX> strides{};
  return cudnnGetTensorNdDescriptor(d, room, type, rank, dims, strides.data());
}

cudnnStatus_t cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t d, size_t* size) {
  *size = sizeof(float) * d->dims[0] * d->dims[1] * d->dims[2];
  return kOk;
}

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t d, cudnnDataType_t type, cudnnRNNDataLayout_t layout,
                                        int steps, int batch, int width, const int* lengths, void* /*fill*/) {
  cudnnRNNDataStruct data{type, layout, steps, batch, width, {}};
  if (static_cast<size_t>(batch) > data.lengths.size()) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  std::copy_n(lengths, batch, data.lengths.begin());
  return assign(d, data);
}

cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t d, cudnnDataType_t* type, cudnnRNNDataLayout_t* layout,
                                        int* steps, int* batch, int* width, int room, int* lengths, void* /*fill*/) {
  std::tie(*type, *layout, *steps, *batch, *width) = std::tie(d->type, d->layout, d->steps, d->batch, d->width);
  std::copy_n(d->lengths.begin(), room, lengths);
  return kOk;
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t d, cudnnRNNAlgo_t algo, cudnnRNNMode_t cell,
                                       cudnnRNNBiasMode_t bias, cudnnDirectionMode_t direction,
                                       cudnnRNNInputMode_t input_mode, cudnnDataType_t type, cudnnDataType_t precision,
                                       cudnnMathType_t math, int width, int hidden, int projection, int layers,
                                       cudnnDropoutDescriptor_t dropout, unsigned flags) {
  return assign(d, {algo,
                    cell,
                    bias,
                    direction,
                    input_mode,
                    type,
                    precision,
                    math,
                    width,
                    hidden,
                    projection,
                    layers,
                    dropout,
                    flags,
                    {},
                    {},
                    0,
                    0,
                    0});
}

cudnnStatus_t cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t d, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cell,
                                       cudnnRNNBiasMode_t* bias, cudnnDirectionMode_t* direction,
                                       cudnnRNNInputMode_t* input_mode, cudnnDataType_t* type,
                                       cudnnDataType_t* precision, cudnnMathType_t* math, int* width, int* hidden,
                                       int* projection, int* layers, cudnnDropoutDescriptor_t* dropout,
                                       unsigned* flags) {
  if (d->width == 0) return CUDNN_STATUS_NOT_INITIALIZED;
  std::tie(*algo, *cell, *bias, *direction, *input_mode) =
      std::tie(d->algo, d->cell, d->bias, d->direction, d->input_mode);
  std::tie(*type, *precision, *math, *dropout, *flags) = std::tie(d->type, d->precision, d->math, d->dropout, d->flags);
  std::tie(*width, *hidden, *projection, *layers) = std::tie(d->width, d->hidden, d->projection, d->layers);
  return kOk;
}

cudnnStatus_t cudnnRNNSetClip_v8(cudnnRNNDescriptor_t d, cudnnRNNClipMode_t mode, cudnnNanPropagation_t nan, double low,
                                 double high) {
  std::tie(d->clip_mode, d->clip_nan, d->clip_low, d->clip_high) = std::tie(mode, nan, low, high);
  return kOk;
}

cudnnStatus_t cudnnRNNGetClip_v8(cudnnRNNDescriptor_t d, cudnnRNNClipMode_t* mode, cudnnNanPropagation_t* nan,
                                 double* low, double* high) {
  std::tie(*mode, *nan, *low, *high) = std::tie(d->clip_mode, d->clip_nan, d->clip_low, d->clip_high);
  return kOk;
}

cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t d, int batch) {
  d->built_batch = batch;
  ++changed;
  return kOk;
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t /*rnn*/, cudnnForwardMode_t mode,
                                        cudnnRNNDataDescriptor_t /*x*/, size_t* work, size_t* reserve) {
  *work = mode == CUDNN_FWD_MODE_TRAINING ? stand_in::kTrainingWorkspace : stand_in::kInferenceWorkspace;
  *reserve = mode == CUDNN_FWD_MODE_TRAINING ? stand_in::kReserveSpace : 0;
  return kOk;
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode,
                              const int32_t* lengths, cudnnRNNDataDescriptor_t xd, const void* x,
                              cudnnRNNDataDescriptor_t yd, void* y, cudnnTensorDescriptor_t hd, const void* hx,
                              void* hy, cudnnTensorDescriptor_t cd, const void* cx, void* cy, size_t w_size,
                              const void* w, size_t work_size, void* work, size_t reserve_size, void* reserve) {
  ++forwards;
  last = {mode,
          lengths,
          *rnn,
          *xd,
          *yd,
          *hd,
          *cd,
          {x, y, hx, hy, cx, cy, w, work, reserve},
          {w_size, work_size, reserve_size}};
  return kOk;
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, const int32_t* lengths,
                                      cudnnRNNDataDescriptor_t yd, const void* y, const void* dy,
                                      cudnnRNNDataDescriptor_t xd, void* dx, cudnnTensorDescriptor_t hd, const void* hx,
                                      const void* dhy, void* dhx, cudnnTensorDescriptor_t cd, const void* cx,
                                      const void* dcy, void* dcx, size_t w_size, const void* w, size_t work_size,
                                      void* work, size_t reserve_size, void* reserve) {
  last = {0,
          lengths,
          *rnn,
          *xd,
          *yd,
          *hd,
          *cd,
          {y, dy, dx, hx, dhy, dhx, cx, dcy, dcx, w, work, reserve},
          {w_size, work_size, reserve_size}};
  return kOk;
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, cudnnWgradMode_t mode,
                                         const int32_t* lengths, cudnnRNNDataDescriptor_t xd, const void* x,
                                         cudnnTensorDescriptor_t hd, const void* hx, cudnnRNNDataDescriptor_t yd,
                                         const void* y, size_t w_size, void* dw, size_t work_size, void* work,
                                         size_t reserve_size, void* reserve) {
  last = {mode, lengths, *rnn, *xd, *yd, *hd, {}, {x, hx, y, dw, work, reserve}, {w_size, work_size, reserve_size}};
  return kOk;
}
