// Follows the descriptors of the graph API, so that a plan can be traced with the graph that it was made from. By the
// time a plan runs those descriptors may be gone, and cuDNN's getters do not lead back to them.
#pragma once

#include "trace/call.h"
#include "trace/repeats.h"

namespace compat::trace {

// Each of these takes the arguments of one of the graph API's calls.
void after_create(const Functions& real, cudnnBackendDescriptorType_t type, const cudnnBackendDescriptor_t* created);
void before_destroy(cudnnBackendDescriptor_t descriptor);
void after_set(const Functions& real, cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
               cudnnBackendAttributeType_t type, int64_t count, const void* values);
void after_get(const Functions& real, cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
               cudnnBackendAttributeType_t type, int64_t requested, const int64_t* count, const void* values);

// Adds a plan's graph, its engine and its tensors to a call.
void describe_plan(Call& call, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack);
// Adds all that decides those to a fingerprint.
void identify_plan(Fingerprint& call, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack);

}  // namespace compat::trace
