"""What a model predicts on."""

from joblib import cpu_count

from raydib.errors import InputError


def usable_threads(asked: int | None = None) -> int:
    """By default, all the cores that this process or its container may use."""
    if asked is not None and asked < 1:
        raise InputError(f"threads: {asked} is too few; give 1 or more")
    return min(asked or cpu_count(), cpu_count())


def checked_device(device: str) -> str:
    if device == "cpu":
        return device
    import torch

    known = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if device not in known and f"{device}:0" not in known:
        raise InputError(f"device: there is no {device!r} here; choose from {', '.join(known)}")
    return device
