import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .transducer import transducer_losses
from .twin import Lamb, Settings, Tensors, Twin, uniform


def mel_filters(s: Settings) -> Tensor:
    growth, nyquist = math.log(6.4) / 27, s["sample_rate"] / 2
    mels = torch.linspace(0, 15 + math.log(nyquist / 1000) / growth, s["mels"] + 2)[:, None]
    corners = torch.where(mels < 15, mels * 1000 / 15, 1000 * (growth * (mels - 15)).exp())
    hertz = torch.linspace(0, nyquist, s["n_fft"] // 2 + 1)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    slopes = torch.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    return slopes.relu() * 2 / (high - low)


def blank_out(x: Tensor, draws: Tensor, longest: int) -> None:
    for length_share, start_share in draws:
        length = int(length_share * (longest + 1))
        start = int(start_share * (len(x) - length + 1))
        x[start : start + length] = 0


def features(s: Settings, rows: Tensors) -> list[Tensor]:
    taps, hop = s["sample_rate"] // 50, s["sample_rate"] // 100
    is_sound = torch.arange(s["most_samples"]) < rows["audio_length"][:, None]
    audio = rows["audio"] * is_sound + 1e-5 * rows["draws.dither"]
    audio = audio - 0.97 * F.pad(audio, (1, -1))
    window = torch.hann_window(taps, periodic=False)
    power = torch.stft(audio, s["n_fft"], hop, taps, window, return_complex=True).abs().square()
    clips = []
    for row, bands in enumerate((mel_filters(s) @ power + 1e-20).log()):
        x = bands.T[: rows["audio_length"][row] // hop + 1]
        x = (x - x.mean(0)) / (x.std(0) + 1e-5)
        if "draws.bands" in rows:
            blank_out(x.T, rows["draws.bands"][row], s["widest_band"])
            blank_out(x, rows["draws.spans"][row], int(0.03 * len(x)))
        clips.append(x)
    return clips


def stacked(clips: list[Tensor], factor: int) -> list[Tensor]:
    return [F.pad(x, (0, 0, 0, -len(x) % factor)).reshape(-1, factor * x.shape[1]) for x in clips]


class Lstm(nn.LSTM):
    """With the sample's bias of 1 on the forget gates, and its dropout after the last layer."""

    def run(self, x: Tensor) -> Tensor:
        forget = torch.tensor([0, 1, 0, 0]).repeat_interleave(self.hidden_size)
        biases = {name: p + forget for name, p in self.named_parameters() if "bias_ih" in name}
        output, _ = torch.func.functional_call(self, biases, x)
        return F.dropout(output, self.dropout, self.training)


def lstm(inputs: int, width: int, layers: int, dropout: float) -> Lstm:
    return Lstm(inputs, width, layers, batch_first=True, dropout=dropout)


class Encoder(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        width = s["encoder_width"]
        self.early = lstm(3 * s["mels"], width, s["early_layers"], s["dropout"])
        self.late = lstm(2 * width, width, s["late_layers"], s["dropout"])
        self.projection = nn.Linear(width, s["joint_width"])

    def forward(self, clips: list[Tensor]) -> tuple[Tensor, Tensor]:
        clips = stacked(clips, 3)
        early = self.early.run(pad_sequence(clips, batch_first=True))
        clips = stacked([x[: len(clip)] for x, clip in zip(early, clips, strict=True)], 2)
        late = self.late.run(pad_sequence(clips, batch_first=True))
        return self.projection(late), torch.tensor([*map(len, clips)])


class Predictor(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        width = s["predictor_width"]
        self.embedding = nn.Embedding(s["classes"] - 1, width)
        self.lstm = lstm(width, width, s["predictor_layers"], 3 * s["dropout"])
        self.projection = nn.Linear(width, s["joint_width"])

    def forward(self, text: Tensor) -> Tensor:
        result: Tensor = self.projection(self.lstm.run(F.pad(self.embedding(text), (0, 0, 1, 0))))
        return result


def make(s: Settings) -> Twin:
    batch, samples, tokens = s["batch"], s["most_samples"], s["most_tokens"]
    joint = nn.Linear(s["joint_width"], s["classes"])
    net = nn.ModuleDict({"encoder": Encoder(s), "predictor": Predictor(s), "joint": joint})

    def losses(rows: Tensors) -> Tensors:
        heard, frames = net["encoder"](features(s, rows))
        both = heard[:, :, None] + net["predictor"](rows["text"])[:, None]
        logits = joint(F.dropout(both.relu(), 3 * s["dropout"]))
        each = transducer_losses(logits.log_softmax(3), rows["text"], frames, rows["text_length"])
        return {"loss": each.mean()}

    def rows() -> Tensors:
        shares = torch.linspace(1, 0.6, batch)
        return {
            "audio": 0.1 * torch.randn(batch, samples),
            "audio_length": (shares * samples).long(),
            "text": torch.randint(s["classes"] - 1, (batch, tokens)),
            "text_length": (shares * tokens).long(),
        }

    def draws() -> Tensors:
        dither = {"draws.dither": torch.randn(batch, samples)}
        return uniform(batch, bands=(s["band_masks"], 2), spans=(s["time_masks"], 2)) | dither

    return Twin(
        net, losses, rows, draws, [Lamb(net.parameters(), s["lr"], 1e-9, 1e-3)], clip_grad_norm=1
    )
