"""Channel means of ResNet-50's layers 8, 18, 31 and 43 (Iqbal et al., section 3.2)."""

from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet50

from recsys.device import use_gpu
from recsys.errors import BadInput, Failure

# The blocks whose `conv3` the paper's four layers are.
BLOCKS = ("layer1.1", "layer2.1", "layer3.1", "layer3.5")
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pretrained(weights: str | Path) -> nn.Module:
    """torchvision's ResNet-50, from a safetensors file or the name of a Hugging Face model."""
    try:
        file = weights if isinstance(weights, Path) else hf_hub_download(weights, "model.safetensors")
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise Failure(
            f"cannot download ResNet-50 from {weights} ({type(error).__name__}). Check photos.weights and the "
            "network, or set photos.weights to a .safetensors file."
        ) from None
    with torch.device("meta"):
        model = resnet50()
    try:
        model.load_state_dict(load_file(file), assign=True)
    except (RuntimeError, SafetensorError):
        raise BadInput(f"{weights}: not the weights of torchvision's ResNet-50. Fix photos.weights.") from None
    return model.float().eval()


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 is several times faster on a CPU that has it, and several times slower on one that emulates it."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32


class ChannelMeans:
    """The network, cut after the last layer used, with batch norms folded into their convolutions.

    `conv3` is 1x1 and has no bias, so its output's mean is its weights times its input's mean. That leaves it
    free to be folded too, and its last use need not run at all.
    """

    def __init__(self, weights: str | Path, device: str, precision: torch.dtype | None = None) -> None:
        self._device = torch.device("cuda" if use_gpu(device, "PyTorch", torch.cuda.is_available()) else "cpu")
        self._precision = precision or fastest_precision(self._device)
        # A small batch stays in a CPU's cache.
        self.batch = 128 if self._device.type == "cuda" else 4
        self.description = f"{self._device.type.upper()} in {str(self._precision).removeprefix('torch.')}"

        model = pretrained(weights)
        self._projections = {
            name: model.get_parameter(f"{name}.conv3.weight").detach().flatten(1).T.to(self._device) for name in BLOCKS
        }
        for module in list(model.modules()):
            for conv, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("conv3", "bn3"), ("0", "1")):
                if isinstance(getattr(module, norm, None), nn.BatchNorm2d):
                    setattr(module, conv, fuse_conv_bn_eval(getattr(module, conv), getattr(module, norm)))
                    setattr(module, norm, nn.Identity())
        del model.layer4, model.fc
        self._model = model.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Rounding in the stem or the first layer would change a word in twenty-five. After them it changes few.
        for later in ("layer2", "layer3"):
            model.get_submodule(later).to(self._precision)
        self._mean, self._deviation = (255 * torch.tensor(rgb, device=self._device) for rgb in (_MEAN, _DEVIATION))

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """From (photos, height, width, 3) bytes to (photos, 2816) means."""
        model = self._model
        scaled = (torch.from_numpy(pixels).to(self._device) - self._mean) / self._deviation
        x = model.maxpool(model.conv1(scaled.permute(0, 3, 1, 2))).relu_()
        means = []
        for layer in ("layer1", "layer2", "layer3"):
            for position, block in enumerate(getattr(model, layer)):
                name = f"{layer}.{position}"
                x = x.to(block.conv1.weight.dtype)
                narrow = block.conv2(block.conv1(x).relu_()).relu_()
                if name in BLOCKS:
                    means.append(narrow.mean((2, 3), dtype=torch.float32) @ self._projections[name])
                if name != BLOCKS[-1]:
                    x = block.conv3(narrow).add_(block.downsample(x) if block.downsample else x).relu_()
        return torch.cat(means, dim=1).cpu().numpy()
