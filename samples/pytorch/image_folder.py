"""Fine-tunes timm's pretrained ResNet-18 on a folder that has a sub-folder for each class."""

import argparse
from pathlib import Path

import timm
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import tinyc

BASE = "resnet18.a1_in1k"
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def loss(model: nn.Module, image: Tensor, label: Tensor) -> dict[str, Tensor]:
    scores = model((image / 255 - MEAN[:, None, None]) / DEVIATION[:, None, None])
    accuracy = (scores.argmax(1) == label).float().mean()
    return {"loss": F.cross_entropy(scores, label), "accuracy": accuracy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("weights", type=Path, help="the safetensors file to write")
    parser.add_argument("--size", type=int, default=224, help="the side of a picture")
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args()

    torch.manual_seed(0)
    fit = v2.Compose([v2.Resize([options.size] * 2), v2.PILToTensor()])
    pictures = ImageFolder(options.train, v2.Compose([fit, v2.RandomHorizontalFlip()]))
    held_out = ImageFolder(options.test, fit)
    if held_out.classes != pictures.classes:
        parser.error("the two folders have different classes")
    train = DataLoader(pictures, 64, shuffle=True, drop_last=len(pictures) > 64)
    test = DataLoader(held_out, 64)

    model = timm.create_model(BASE, pretrained=True, num_classes=len(pictures.classes)).train()
    optimizer = torch.optim.AdamW(model.parameters())
    steps = options.epochs * len(train)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=steps)
    trainer = tinyc.compile(model, loss, optimizer, next(iter(train)))
    history = trainer.realize(train, epochs=options.epochs, scheduler=scheduler, eval_data=test)
    save_file(trainer.state_dict(), options.weights)
    print(f"accuracy in tinyc: {history.evaluations[-1]['accuracy']:.4f}")

    again = timm.create_model(BASE, num_classes=len(pictures.classes)).eval()
    timm.models.load_checkpoint(again, str(options.weights))
    with torch.no_grad():
        right = sum(float(loss(again, *batch)["accuracy"]) * len(batch[1]) for batch in test)
    print(f"accuracy in timm:  {right / len(held_out):.4f}")


if __name__ == "__main__":
    main()
