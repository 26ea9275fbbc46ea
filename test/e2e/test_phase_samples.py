"""The SAC and GAN samples learn, and step as their usual PyTorch programs do."""

import copy
import json
import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn

from support.paths import FASHION_MNIST, ROOT
from support.programs import read_log, run

STEPS = 3


def test_sac_swings_the_pendulum_up(build_dir):
    assert float(run(build_dir / "samples/sac/train_sac").stdout.split()[-1]) > -200


def test_the_gan_writes_a_sheet(build_dir, tmp_path):
    images, path = FASHION_MNIST / "t10k-images-idx3-ubyte.gz", tmp_path / "sheet.png"
    run(build_dir / "samples/gan/train_gan", images, path, 150)
    pictures = np.asarray(Image.open(path)).reshape(8, 28, 8, 28).swapaxes(1, 2)
    # As in the data, the corners are dark, the middles light, and no two pictures alike.
    assert pictures[..., :2, :2].mean() < 20 and pictures[..., 10:18, 10:18].mean() > 80
    assert pictures.std(axis=(0, 1)).mean() > 20


@pytest.fixture
def compare(compile_model, tinyc_run, tmp_path):
    """Takes the sample's named draws from the data, and holds its steps against `step`."""

    def call(sample, twin, data, step):
        text = (ROOT / "samples" / sample / f"{sample}.json").read_text()
        model = json.loads(re.sub(r"^\s*//.*$", "", text, flags=re.MULTILINE))
        for node in model["graph"]:
            if node["op"] == "randn" and "name" in node:
                given = f"given_{node['name']}"
                model["inputs"][given] = {"shape": node.pop("shape")}
                data[given] = data.pop(node["name"])
                node |= {"op": "identity", "in": given}
        model["train"]["sampler"] = "sequential"
        files = {name: tmp_path / name for name in ("data", "load", "save", "log")}
        save_file(data, files["data"])
        first = copy.deepcopy(twin.state_dict())
        save_file(first, files["load"])
        options = [word for name, path in files.items() for word in (f"--{name}", path)]
        tinyc_run("train", compile_model(model), "--steps", STEPS, *options)

        twin.double()
        batches = zip(*(column.double().chunk(STEPS) for column in data.values()), strict=True)
        for record, batch in zip(read_log(files["log"], "train"), batches, strict=True):
            losses = [loss.item() for loss in step(*batch)]
            assert list(record["metrics"].values()) == pytest.approx(losses, rel=1e-4, abs=1e-6)
        trained = load_file(files["save"])
        for name, wanted in twin.state_dict().items():
            error, change = (trained[name] - wanted).double(), (wanted - first[name]).double()
            assert error.norm() < 0.01 * change.norm(), name

    return call


def minimise(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss


class Perceptron(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.l1, self.l2, self.l3 = nn.Linear(inputs, 64), nn.Linear(64, 64), nn.Linear(64, outputs)

    def forward(self, *parts):
        return self.l3(self.l2(self.l1(torch.cat(parts, 1)).relu()).relu())


def test_sac_equals_its_twin(compare):
    torch.manual_seed(0)
    critics = nn.ModuleDict({"q1": Perceptron(4, 1), "q2": Perceptron(4, 1)})
    actor, targets = Perceptron(3, 2), copy.deepcopy(critics)
    twin = nn.ModuleDict(
        {"actor": nn.ModuleDict({"net": actor}), "critics": critics, "targets": targets}
    )
    twin.log_temperature = nn.Parameter(torch.tensor(-0.5))
    groups = [critics.parameters(), actor.parameters(), [twin.log_temperature]]
    optimizers = [torch.optim.Adam(group, 0.002) for group in groups]

    def act(state, noise):
        mean, log_std = actor(state).chunk(2, 1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-20, 2).exp())
        draw = normal.mean + normal.stddev * noise
        return draw.tanh(), normal.log_prob(draw) - torch.log(1 - draw.tanh() ** 2)

    def value(pair, state, action):
        return torch.minimum(*(q(state, action) for q in pair.values()))

    def step(state, action, reward, next_state, noise, next_noise):
        with torch.no_grad():
            temperature, (next_action, log_prob) = (
                twin.log_temperature.exp(),
                act(next_state, next_noise),
            )
            goal = reward + 0.99 * (
                value(targets, next_state, next_action) - temperature * log_prob
            )
        errors = sum(F.mse_loss(q(state, action), goal) for q in critics.values())
        yield minimise(optimizers[0], errors)
        action, log_prob = act(state, noise)
        yield minimise(
            optimizers[1], (temperature * log_prob - value(critics, state, action)).mean()
        )
        log_prob = act(state, noise)[1].detach()
        yield minimise(optimizers[2], (twin.log_temperature * (1 - log_prob)).mean())
        for target, source in zip(targets.parameters(), critics.parameters(), strict=True):
            target.data.lerp_(source.data, 0.01)

    widths = {"state": 3, "action": 1, "reward": 1, "next_state": 3, "noise": 1, "next_noise": 1}
    compare("sac", twin, {key: torch.randn(STEPS * 128, n) for key, n in widths.items()}, step)


def test_the_gan_equals_its_twin(compare):
    torch.manual_seed(0)
    generator, discriminator = nn.Sequential(), nn.Sequential()
    for name, layer in {
        "project": nn.Linear(64, 64 * 49, bias=False),
        "shape": nn.Unflatten(1, (64, 7, 7)),
        "bn1": nn.BatchNorm2d(64),
        "relu1": nn.ReLU(),
        "up1": nn.ConvTranspose2d(64, 32, 4, 2, 1, bias=False),
        "bn2": nn.BatchNorm2d(32),
        "relu2": nn.ReLU(),
        "up2": nn.ConvTranspose2d(32, 1, 4, 2, 1),
        "tanh": nn.Tanh(),
    }.items():
        generator.add_module(name, layer)
    for name, layer in {
        "down1": nn.Conv2d(1, 32, 4, 2, 1),
        "relu1": nn.LeakyReLU(0.2),
        "down2": nn.Conv2d(32, 64, 4, 2, 1, bias=False),
        "bn": nn.BatchNorm2d(64),
        "relu2": nn.LeakyReLU(0.2),
        "flatten": nn.Flatten(),
        "logit": nn.Linear(64 * 49, 1),
    }.items():
        discriminator.add_module(name, layer)
    twin = nn.ModuleDict({"discriminator": discriminator, "generator": generator})
    optimizers = [torch.optim.Adam(net.parameters(), 4e-4, (0.5, 0.999)) for net in twin.values()]

    def loss(pictures, label):
        logits = discriminator(pictures)
        return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))

    def step(image, noise):
        fake = generator(noise)
        yield minimise(optimizers[0], loss(image / 127.5 - 1, 1) + loss(fake.detach(), 0))
        yield minimise(optimizers[1], loss(fake, 1))

    image = torch.randint(256, (STEPS * 64, 1, 28, 28), dtype=torch.uint8)
    compare("gan", twin, {"image": image, "noise": torch.randn(STEPS * 64, 64)}, step)
