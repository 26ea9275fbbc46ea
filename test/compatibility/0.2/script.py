"""script.py WEIGHTS CHECKPOINT LIBRARY: goes through the Python package, and prints what it finds
as JSON. It writes files into the current folder."""

import json
import sys

import numpy as np
import torch
import torch.nn.functional as F

import tinyc

weights, checkpoint, library = sys.argv[1:]
found = {}


def pattern(*shape):
    return torch.sin(1.7 * torch.arange(np.prod(shape))).reshape(shape)


def loss(model, x, y):
    scores = model(x)
    return {"loss": F.cross_entropy(scores, y), "spread": scores.square().mean()}


model = torch.nn.Sequential(torch.nn.Linear(5, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
model.load_state_dict({name: pattern(*x.shape) / 3 for name, x in model.state_dict().items()})
optimizer = torch.optim.AdamW(model.parameters(), lr=0.02, eps=1e-4)
x = pattern(24, 5)
y = x[:, :3].argmax(1)
batches = list(zip(x.split(8), y.split(8), strict=True))

options = {"clip_grad_norm": 2, "keep_gradients": True, "seed": 1, "threads": 1, "name": "script"}
with tinyc.compile(model, loss, optimizer, batches[0], **options) as trainer:
    found["steps"] = [trainer.step(*batches[0]), trainer.accumulated_step(batches[1:])]
    found["gradient"] = trainer.gradients()["2.bias"].tolist()
    trainer.checkpoint("state.safetensors")
    records = []
    history = trainer.realize(
        batches,
        epochs=2,
        scheduler=torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5),
        scheduler_every="epoch",
        eval_data=(x, y),
        callback=records.append,
        progress=False,
    )
    found["history"] = [*history.losses, len(history.evaluations), records[-1].loss]
    trainer.resume("state.safetensors")
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    found["evaluation"] = [trainer.evaluate(*batches[0]), trainer.measure(loader)["spread"]]
    found["prediction"] = [*trainer.predict(x[:8])[0].tolist(), *model(x)[0].tolist()]
    found["bias"] = trainer.state_dict()["2.bias"].tolist()
    try:
        trainer.step(x[:8], y[:8] + 3)
    except tinyc.SessionError:
        found["refusals"] = [1]
    trainer.export("script.so", arch="x86-64")

found["exported"] = [tinyc.load("script.so").step(x[:8].numpy(), y[:8].numpy())]

rows = {"signal": pattern(16, 2, 4).numpy(), "kind": np.arange(16, dtype="i4") % 4}
labelled = rows | {"label": np.arange(16) % 3}
session = tinyc.load(library, seed=5, threads=1)
session.set_rate_scale(0.5)
found["realized"] = [record.loss for record in session.realize(labelled, steps=3)]
session.write("scores.bias", np.array([1, 2, 3], "f4"))
session.save("saved.safetensors")
session.load(weights)
found["loaded"] = [*session.predict(**rows)[0].tolist(), session.evaluate(**labelled)]
session.resume(checkpoint)
found["resumed"] = [*session.read("scores.bias").tolist(), session.measure(**labelled)["accuracy"]]
print(json.dumps(found))
