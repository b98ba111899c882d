"""Reduced precision, for training only and only where the hardware makes it faster."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from botorch_ict.proxies.network import Network

_WIDTH_FOR_BFLOAT16 = 1024


def fast_products(network: Network, device: torch.device) -> AbstractContextManager[object]:
    """Multiply the matrices of wide layers in bfloat16, on a device with instructions for it."""
    if network.sizes[1] >= _WIDTH_FOR_BFLOAT16 and has_bfloat16(device):
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
    return nullcontext()


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether a device has native bfloat16 products. An old PyTorch cannot say so of a CPU."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    flags: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(flags.get("avx512_bf16") or flags.get("amx_bf16"))
