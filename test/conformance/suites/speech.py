"""The short-time Fourier transform and the transducer's loss."""

from conformance.case import integers, node, op_case


def transforms():
    for name, shape, options in [
        ("plain", [2, 70], {"n_fft": 16}),
        ("window", [3, 90], {"n_fft": 32, "win_length": 21, "hop_length": 5, "window": "b"}),
        ("odd", [61], {"n_fft": 21, "window": "b", "center": False, "normalized": True}),
        ("two_sided", [1, 40], {"n_fft": 12, "onesided": False, "pad_mode": "constant"}),
    ]:
        yield op_case(f"stft_{name}", [shape, [21]], node("stft", **options))


def transducers():
    for name, options in [
        ("mean", {}),
        ("first_blank", {"blank": 0, "reduction": "none"}),
        ("clamped", {"clamp": 0.1, "reduction": "sum"}),
        ("unfused", {"fused_log_softmax": False}),
    ]:
        yield op_case(
            f"rnnt_{name}",
            [[4, 7, 4, 6]],
            integers("text", [[1, 2, 2], [4, 4, 3], [3, 0, 0], [0, 0, 0]]),
            integers("frames", [7, 1, 5, 3]),
            integers("tokens", [3, 3, 1, 0]),
            node("rnnt_loss", None, ["a", "text", "frames", "tokens"], **options),
        )


def cases():
    for group in (transforms, transducers):
        yield from group()
