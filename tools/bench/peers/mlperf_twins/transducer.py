import torch
import torch.nn.functional as F
from torch import Tensor


def transducer_losses(
    log_probs: Tensor, text: Tensor, frames: Tensor, tokens: Tensor, blank: int = -1
) -> Tensor:
    """torchaudio's `rnnt_loss` for each row. All the frames of one state are a cumulative sum."""
    labels = text.long()[:, None, :, None]
    by_label = log_probs[:, :, :-1].take_along_dim(labels, 3)[..., 0].double().unbind(2)
    waits = F.pad(log_probs[..., blank].double().cumsum(1), (0, 0, 1, 0))
    before = waits[:, :-1].unbind(2)
    entered = [torch.zeros_like(before[0])]
    for state, emitted in enumerate(by_label):
        entered.append((entered[-1] + before[state] + emitted - before[state + 1]).logcumsumexp(1))
    ends = torch.stack(entered, 2) + waits[:, 1:]
    return -ends[torch.arange(len(text)), frames - 1, tokens].to(log_probs.dtype)
