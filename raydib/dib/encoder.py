"""Raw rows to a network's input: augmentation, scaling, gaps and categories."""

import numpy as np
import torch
from torch import Tensor, nn

from raydib.data.dataset import Features
from raydib.method import Arrays, Json

_VALUES_FOR_SCALING = 2**22  # evenly spread rows give the mean and spread well enough
_FARTHEST = 30.0  # in standard deviations; bounds outliers, and infinities


def fit_scaling(features: Features, rows: np.ndarray) -> Arrays:
    """The `Encoder`'s weights: a mean and a scale for each channel or column of these rows."""
    values = features.images if features.images is not None else features.columns
    if values is None or not values.size:
        return {"input.mean": np.zeros(0, np.float32), "input.scale": np.zeros(0, np.float32)}
    count = max(_VALUES_FOR_SCALING // values[0].size, 32 if values.ndim == 4 else 2000)
    sample = values[rows[:: -(-len(rows) // count)]].reshape(-1, values.shape[-1])
    sample = sample.T.astype(np.float64, order="C")
    gaps = ~np.isfinite(sample)
    known = np.maximum(sample.shape[1] - np.count_nonzero(gaps, axis=1), 1)
    sample[gaps] = 0
    mean = sample.sum(axis=1) / known
    sample -= mean[:, None]
    sample[gaps] = 0
    spread = np.sqrt(np.einsum("ij,ij->i", sample, sample) / known)
    spread[spread <= 1e-7 * np.abs(mean) + 1e-30] = 1
    return {"input.mean": mean.astype(np.float32), "input.scale": (1 / spread).astype(np.float32)}


class Encoder(nn.Module):
    """A gap becomes its column's mean; a missing or unseen category sets no input at all."""

    mean: Tensor
    scale: Tensor
    column: Tensor
    code: Tensor

    def __init__(self, spec: Json, weights: Arrays) -> None:
        super().__init__()
        counts = spec["layout"]["categories"]
        self.has_categories = any(counts)
        self.foreign = "module" in spec  # a user's `view` would fail on channels-last maps
        # For each input: the column it comes from, and the category it stands for, or else -1.
        column = np.repeat(np.arange(len(counts)), np.maximum(counts, 1).astype(int))
        code = [code for count in counts for code in (range(count) if count else [-1])]
        self.register_buffer("mean", torch.tensor(weights["input.mean"]))
        self.register_buffer("scale", torch.tensor(weights["input.scale"]))
        self.register_buffer("column", torch.tensor(column))
        self.register_buffer("code", torch.tensor(code, dtype=torch.float32))

    def _scaled(self, values: Tensor) -> Tensor:
        scaled = (values.float() - self.mean) * self.scale
        if values.is_floating_point():
            scaled = scaled.nan_to_num(0.0)
        return scaled.clamp(-_FARTHEST, _FARTHEST)

    def forward(
        self,
        images: Tensor | None = None,
        columns: Tensor | None = None,
        words: Tensor | None = None,
    ) -> Tensor:
        if images is not None:
            maps = self._scaled(images).permute(0, 3, 1, 2)
            # Not `contiguous`, which leaves grey images with channels-last strides.
            return maps.clone(memory_format=torch.contiguous_format) if self.foreign else maps
        parts = [] if words is None else [words]
        if columns is not None:
            x = self._scaled(columns)
            if self.has_categories:
                one_hot = (columns.index_select(1, self.column) == self.code).float()
                x = torch.where(self.code < 0, x.index_select(1, self.column), one_hot)
            parts.insert(0, x)
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)


def augment(images: Tensor, shift: int, flip: bool) -> Tensor:
    """Each (height, width, channels) image moved and mirrored at random, its edges repeated."""
    n, height, width, channels = images.shape
    device = images.device
    moves = torch.randint(-shift, shift + 1, (2, n, 1), device=device)
    xs = (torch.arange(width, device=device) + moves[0]).clamp_(0, width - 1)
    if flip:
        xs = torch.where(torch.rand(n, 1, device=device) < 0.5, width - 1 - xs, xs)
    ys = (torch.arange(height, device=device) + moves[1]).clamp_(0, height - 1)
    lines = ys + torch.arange(0, n * height, height, device=device)[:, None]
    moved = images.reshape(n * height, -1).index_select(0, lines.flatten()).view(n, height, -1)
    values = (channels * xs)[:, :, None] + torch.arange(channels, device=device)
    return moved.gather(2, values.view(n, 1, -1).expand(-1, height, -1)).view(images.shape)
