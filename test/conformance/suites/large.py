"""The three large samples, scaled down."""

from conformance.case import sample


def cases():
    cifar = sample("cifar", "cifar", steps=3, batch=6, eval_batch=4, width=16)
    for group in cifar.spec["train"]["optimizer"]:
        group["lr"] = 1e-5
    yield cifar
    yield sample(
        "resnet50",
        "resnet50",
        steps=1,
        tolerance=3e-2,
        batch=4,
        size=64,
        classes=10,
        warmup_epochs=0,
    )
    yield sample(
        "gpt", "gpt", steps=3, tolerance=3e-3, labels=256, batch=3, context=24, width=48, layers=2
    )
