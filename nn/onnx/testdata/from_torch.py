"""Writes PyTorch networks as ONNX, through both exporters, each with an input and PyTorch's answer.

python from_torch.py FOLDER             the small networks that are committed here
python from_torch.py FOLDER resnet18    timm's architectures, with random weights
"""

import sys
from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Branches(nn.Module):
    """Every layer type that cnn has, on shapes that no zoo network uses."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 6, (3, 5), (2, 1), (1, 2), bias=False), nn.BatchNorm2d(6), nn.SiLU())
        self.depthwise = nn.Sequential(nn.Conv2d(6, 6, 3, padding=2, dilation=2, groups=6), nn.Hardswish())
        self.gate = nn.Sequential(nn.Conv2d(6, 2, 1), nn.ReLU(), nn.Conv2d(2, 6, 1), nn.Hardsigmoid())
        self.left = nn.Sequential(nn.BatchNorm2d(6), nn.ReLU6(), nn.ZeroPad2d((0, 1, 1, 0)), nn.Conv2d(6, 4, 2, groups=2))
        self.right = nn.Sequential(nn.AvgPool2d(3, 1, 1), nn.Conv2d(6, 3, 2, padding="same"), nn.Tanh())
        self.excite = nn.Sequential(nn.Linear(7, 7), nn.Sigmoid())
        self.pool = nn.Sequential(nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(2, 1, 1, count_include_pad=False))
        self.head = nn.Sequential(
            nn.Linear(7 * 6 * 7, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Dropout(0.2), nn.Linear(9, 5, bias=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        y = self.depthwise(x)
        x = x + self.gate(y.mean((2, 3), keepdim=True)) * y
        x = torch.cat([self.left(x), self.right(x)], 1)
        images, channels = x.shape[:2]
        gate = self.excite(F.adaptive_avg_pool2d(x, 1).view(images, channels))
        x = self.pool(x * gate.view(images, channels, 1, 1).expand_as(x))
        return self.head(x.view(x.size(0), -1))


class Plain(nn.Module):
    """Normalises its own input, and ends in log-softmax as PyTorch's MNIST example does."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = torch.tensor([0.4, 0.5, 0.6]).view(1, 3, 1, 1)
        self.std = torch.tensor([0.2, 0.3, 0.4]).view(3, 1, 1)
        self.conv = nn.Conv2d(3, 4, 3, padding=1)
        self.head = nn.Linear(4, 5)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv((x - self.mean) / self.std)), 2)
        x = x * F.relu6(x + 3) / 6
        return F.log_softmax(self.head(x.amax((2, 3)) + x.flatten(2).mean(-1)), 1)


class AmongPixels(nn.Module):
    """Attention as YOLO11 lays it out, here in two heads with keys of 3 features and values of 4."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Conv2d(8, 2 * (3 + 3 + 4), 1)
        self.positions = nn.Conv2d(8, 8, 3, padding=1, groups=8)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.qkv(4 * x).view(x.size(0), 2, 10, -1).split([3, 3, 4], 2)
        shares = (queries.transpose(2, 3) @ keys * 3**-0.5).softmax(-1)
        return (values @ shares.transpose(2, 3)).view(x.shape) + self.positions(values.reshape(x.shape))


class Shuffled(nn.Module):
    """The way that torchvision's GoogLeNet scales its input, TensorFlow's padding, and ShuffleNet V2's splits."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(timm.layers.Conv2dSame(3, 8, 3, 2), nn.LeakyReLU(0.2))
        self.branch = nn.Conv2d(4, 4, 3, padding=1)
        self.attention = AmongPixels()
        self.head = nn.Linear(5, 5)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([x[:, i].unsqueeze(1) * (i + 1) - 0.3 for i in range(3)], 1)
        left, right = self.stem(x.index_select(1, torch.tensor([2, 1, 0]))).chunk(2, 1)
        x = torch.cat([left, self.branch(right)], 1)
        images, channels, height, width = x.shape
        x = x.view(images, 2, channels // 2, height, width).transpose(1, 2).reshape(images, channels, height, width)
        return self.head(self.attention(x).split([3, 5], 1)[1].mean((2, 3)))


def write(folder: Path, name: str, net: nn.Module, height: int, width: int, oldest: int = 11) -> None:
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            nn.init.uniform_(layer.bias, -0.5, 0.5)
            layer.momentum = 1.0
    with torch.no_grad():
        net.train()(torch.randn(8, 3, height, width))  # Gives the norms real statistics.
        x = torch.randn(2, 3, height, width)
        y = net.eval()(x)
    x.permute(0, 2, 3, 1).numpy().tofile(folder / f"{name}.input")
    y.numpy().tofile(folder / f"{name}.output")
    torch.onnx.export(net, (x,), folder / f"{name}.script.onnx", dynamo=False,
                      input_names=["x"], dynamic_axes={"x": {0: "batch"}})  # fmt: skip
    torch.onnx.export(net, (x[:1],), folder / f"{name}.script{oldest}.onnx", dynamo=False, opset_version=oldest)
    program = torch.onnx.export(net, (x,), dynamic_shapes=[{0: "batch"}], verbose=False)
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of whoever runs this.
    program.save(folder / f"{name}.dynamo.onnx", external_data=True)


if __name__ == "__main__":
    torch.manual_seed(1)
    out = Path(sys.argv[1])
    for architecture in sys.argv[2:]:
        write(out, architecture, timm.create_model(architecture), 224, 224)
    if not sys.argv[2:]:
        write(out, "branches", Branches(), 19, 13)
        write(out, "plain", Plain(), 10, 8)
        write(out, "shuffled", Shuffled(), 6, 5)
