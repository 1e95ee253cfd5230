"""Fused operations. A label's name in the catalog says what type its value has."""

import ctypes
from collections.abc import Iterable
from typing import Any

import cudnn_catalog
from cudnn_shim.cupy_api import low_level as lib
from cudnn_shim.cupy_api.context import Descriptor, address, get_handle

_SCALARS = {"_SIZE_T_": ctypes.c_size_t, "_INT64_T_": ctypes.c_int64, "_DOUBLE_": ctypes.c_double}
_DESCRIPTORS = {"ACTIVATION_DESC": "Activation", "CONV_DESC": "Convolution", "WDESC": "Filter", "DESC": "Tensor"}


def _label_name(pack: str, label: int) -> str:
    catalog = cudnn_catalog.load()
    labels = catalog.enumerators(f"cudnnFusedOps{pack}ParamLabel_t", catalog.latest(8))
    return next((name for name, value in labels.items() if value == label), "")


def _descriptor_kind(label: int) -> str:
    """Return the kind of descriptor that a label takes, or "" if it takes an enumerator."""
    return next((kind for ending, kind in _DESCRIPTORS.items() if _label_name("Const", label).endswith(ending)), "")


def _scalar_type(label: int) -> Any:
    """Return the C type that a label takes, or None if it takes an array."""
    return next((kind for word, kind in _SCALARS.items() if word in _label_name("Variant", label)), None)


def set_fused_ops_const_param_pack_attribute(const_pack: Descriptor, param_label: int, desc_or_scalar: Any) -> None:
    value = desc_or_scalar.value if _descriptor_kind(param_label) else ctypes.byref(ctypes.c_int(desc_or_scalar))
    lib.setFusedOpsConstParamPackAttribute(const_pack.value, param_label, value)


def get_fused_ops_const_param_pack_attribute(const_pack: Descriptor, param_label: int) -> tuple[Any, int]:
    """Returns an enumerator, or a new descriptor that the caller must destroy, and whether it was NULL."""
    kind = _descriptor_kind(param_label)
    scalar = ctypes.c_int()
    target = getattr(lib, f"create{kind}Descriptor")() if kind else ctypes.byref(scalar)
    is_null = lib.getFusedOpsConstParamPackAttribute(const_pack.value, param_label, target)
    return target if kind else scalar.value, is_null


def set_fused_ops_variant_param_pack_attribute(var_pack: Descriptor, param_label: int, arr_or_scaler: Any) -> None:
    kind = _scalar_type(param_label)
    value = ctypes.byref(kind(arr_or_scaler)) if kind else address(arr_or_scaler)
    lib.setFusedOpsVariantParamPackAttribute(var_pack.value, param_label, value)


def get_fused_ops_variant_param_pack_attribute(var_pack: int, param_label: int) -> Any:
    value = (_scalar_type(param_label) or ctypes.c_size_t)()
    lib.getFusedOpsVariantParamPackAttribute(var_pack, param_label, ctypes.byref(value))
    return value.value


def create_fused_ops_const_param_pack(ops: int, list_attr_param: Iterable[tuple[int, Any]]) -> Descriptor:
    pack = Descriptor(lib.createFusedOpsConstParamPack(ops), lib.destroyFusedOpsConstParamPack)
    for label, value in list_attr_param:
        set_fused_ops_const_param_pack_attribute(pack, label, value)
    return pack


def create_fused_ops_variant_param_pack(ops: int, list_attr_param: Iterable[tuple[int, Any]]) -> Descriptor:
    pack = Descriptor(lib.createFusedOpsVariantParamPack(ops), lib.destroyFusedOpsVariantParamPack)
    for label, value in list_attr_param:
        set_fused_ops_variant_param_pack_attribute(pack, label, value)
    return pack


def create_fused_ops_plan(ops: int) -> Descriptor:
    return Descriptor(lib.createFusedOpsPlan(ops), lib.destroyFusedOpsPlan)


def make_fused_ops_plan(plan: Descriptor, const_pack: Descriptor) -> int:
    """Returns the size of the workspace."""
    return int(lib.makeFusedOpsPlan(get_handle(), plan.value, const_pack.value))


def fused_ops_execute(plan: Descriptor, var_pack: Descriptor) -> None:
    lib.fusedOpsExecute(get_handle(), plan.value, var_pack.value)
