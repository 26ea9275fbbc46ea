"""Weights go to PyTorch's own modules and come back, with nothing renamed or rearranged."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from safetensors.torch import load_file, save_file
from torch import nn

from support.samples import SMALL, easy_data


class Mnist(nn.Module):
    def __init__(self):
        super().__init__()
        self.c1, self.c2, self.bn1 = nn.Conv2d(1, 32, 5), nn.Conv2d(32, 32, 5), nn.BatchNorm2d(32)
        self.c3, self.c4, self.bn2 = nn.Conv2d(32, 64, 3), nn.Conv2d(64, 64, 3), nn.BatchNorm2d(64)
        self.lin = nn.Linear(576, 10)

    def forward(self, x):
        x = F.max_pool2d(self.bn1(self.c2(self.c1(x).relu()).relu()), 2)
        x = F.max_pool2d(self.bn2(self.c4(self.c3(x).relu()).relu()), 2)
        return self.lin(x.flatten(1))


def centred(images):
    return (images - torch.tensor([123.68, 116.78, 103.94])).permute(0, 3, 1, 2)


NETWORKS = {
    "mnist": (Mnist, lambda images: images),
    "resnet50": (lambda: torchvision.models.resnet50(num_classes=10), centred),
}


@pytest.mark.parametrize("sample", NETWORKS)
@pytest.mark.parametrize("trainer", ["tinyc", "pytorch"])
def test_both_predict_alike(compile_model, tinyc_run, data_file, tmp_path, sample, trainer):
    torch.manual_seed(0)
    (make_net, prepare), data = NETWORKS[sample], easy_data(sample, 53)
    net, images = make_net(), prepare(torch.from_numpy(data["image"]).float())
    model = [compile_model(sample, **SMALL[sample]), "--data", data_file(**data)]
    weights, outputs = tmp_path / "weights.safetensors", tmp_path / "outputs.safetensors"

    if trainer == "tinyc":
        tinyc_run("train", *model, "--steps", 2, "--save", weights)
        net.load_state_dict(load_file(weights), strict=True)
        assert net.bn1.num_batches_tracked == 2
    else:
        F.cross_entropy(net(images[:8]), torch.from_numpy(data["label"][:8])).backward()
        torch.optim.SGD(net.parameters(), lr=1e-3).step()
        save_file(net.state_dict(), weights)

    tinyc_run("predict", *model, "--load", weights, "--out", outputs)
    [got] = load_file(outputs).values()
    with torch.no_grad():
        wanted = net.eval()(images)
    np.testing.assert_allclose(got, wanted, atol=1e-4 * float(wanted.abs().max()))
