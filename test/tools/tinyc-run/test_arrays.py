"""IDX, .npy, .npz, safetensors, CIFAR-10 batches and text."""

import gzip
import io
import json
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

# Every float type holds these exactly, bf16 included.
X = (np.arange(30, dtype="f4").reshape(5, 2, 3) - 7) / 4
Y = np.array([3, 1, 4, 1, 5])


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_with(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + X.tobytes()


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def idx(array):
    code = {"u1": 0x08, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}[array.dtype.str[1:]]
    header = struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def safetensors(dtype, data, misalignment=0, others=(), **changes):
    entry = {"dtype": dtype, "shape": X.shape, "data_offsets": [0, len(data)]} | changes
    header = json.dumps({"__metadata__": {"by": "a test"}, "x": entry} | dict(others)).encode()
    header += b" " * (-len(header) % 8 + misalignment)
    return struct.pack("<Q", len(header)) + header + data


def byte_at(offset):
    return {"other": {"dtype": "U8", "shape": [1], "data_offsets": [offset, offset + 1]}}


def zipped(name, contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, contents)
    return file.getvalue()


def flipped(contents, at):
    return contents[:at] + bytes([contents[at] ^ 0xFF]) + contents[at + 1 :]


@pytest.fixture
def file(tmp_path):
    def write(contents, name="rows.dat"):
        (tmp_path / name).write_bytes(contents)
        return tmp_path / name

    return write


@pytest.fixture
def floats(reader):
    return reader(x=("f32", 2, 3))


@pytest.fixture
def pairs(reader):
    return reader(x=("f32", 2, 3), y=("i64",))


SAME_ROWS = {
    "idx": idx(X),
    "idx f64": idx(X.astype("f8")),
    "idx gzip": gzip.compress(idx(X)),
    "idx in two gzip members": gzip.compress(idx(X)[:50]) + gzip.compress(idx(X)[50:]),
    "npy": npy(X),
    "npy version 2": npy(X, (2, 0)),
    "npy version 3": npy(X, (3, 0)),
    "npy gzip": gzip.compress(npy(X)),
    "npy Fortran order": npy(np.asfortranarray(X)),
    "npy big-endian": npy(X.astype(">f4")),
    "npy f64": npy(X.astype("f8")),
    "npy f16": npy(X.astype("f2")),
    "npy big-endian f16 in Fortran order": npy(np.asfortranarray(X.astype(">f2"))),
    "npy flat rows": npy(X.reshape(5, 6)),
    "npy axes of size 1": npy(X.reshape(5, 1, 2, 3, 1)),
    "npy by another writer": npy_with(
        '{"shape":(5,\t2,3),\n "fortran_order" : False, "descr":"f4"}\n'
    ),
    "npy by Python 2": npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': (5L, 6L), }"),
    "npz": npz(x=X),
    "npz compressed": npz(np.savez_compressed, x=X),
    "npz with others": npz(x=X, names=np.array(["a", "b"]), count=np.array(5)),
    "safetensors": safetensors("F32", X.tobytes()),
    "safetensors f16": safetensors("F16", X.astype("f2").tobytes()),
    "safetensors bf16": safetensors("BF16", (X.view("u4") >> 16).astype("u2").tobytes()),
    "safetensors unaligned": safetensors("F32", X.tobytes(), misalignment=1),
}


@pytest.mark.parametrize("form", SAME_ROWS)
def test_every_form_gives_the_same_rows(floats, file, form):
    assert_array_equal(floats.rows("--data", file(SAME_ROWS[form]))["x"], X, strict=True)
    assert floats.warnings == ""


REFUSED = {
    "empty": (b"", "the file is empty"),
    "unknown": (b"<html>Not found</html>", "the format is unknown"),
    "idx header cut": (idx(X)[:9], "the IDX header is truncated"),
    "idx cut": (idx(X)[:-30], "row 3: the data is truncated"),
    "idx too long": (idx(X) + b"more", "more data than the header declares"),
    "idx overflowing shape": (b"\0\0\x08\x03" + b"\xff" * 12, "no array has the shape"),
    "gzip cut": (gzip.compress(idx(X))[:-9], "the compressed data is truncated"),
    "gzip checksum": (flipped(gzip.compress(idx(X)), -6), "the compressed data is damaged"),
    "npy header cut": (npy(X)[:40], "the .npy header is truncated"),
    "npy header damaged": (npy(X).replace(b"(5,", b"(?,"), "the .npy header is damaged"),
    "npy minor version": (npy(X).replace(b"PY\1\0", b"PY\1\1"), "version 1.1 of the .npy format"),
    "npy shape without commas": (npy(X).replace(b"(5,", b"(5 "), "the .npy header is damaged"),
    "npy unknown key": (npy(X).replace(b"}" + b" " * 12, b"'scale': 0.5}"), "header is damaged"),
    "npy repeated key": (npy(X).replace(b"}" + b" " * 13, b"'descr':'<i4'}"), "header is damaged"),
    "npy unknown byte order": (npy(X).replace(b"<f4", b"!f4"), "the dtype '!f4'"),
    "npy cut": (npy(X)[:-1], "row 4: the data is truncated"),
    "npy saved twice": (npy(X) + npy(X), "more data than the header declares"),
    "npy no rows": (npy(X[:0]), "holds no data"),
    "npy scalar": (npy(np.array(1.0)), "a single number"),
    "npy objects": (npy(np.array([{}, {}])), "the dtype '|O'"),
    "npy complex": (npy(X.astype("c8")), "the dtype '<c8'"),
    "npy records": (npy(np.zeros(5, "f4,f4")), "named fields"),
    "npy transposed": (npy(X.transpose(0, 2, 1)), "[3, 2] do not fit input 'x', whose rows have"),
    "npy beyond f32": (npy(np.where(X == 0, 1e300, X.astype("f8"))), "row 1: the f64 value 1e+300"),
    "npz cut": (npz(x=X)[:-30], "truncated or damaged"),
    "npz checksum": (flipped(npz(x=X), 200), "its checksum is wrong"),
    "npz other names": (npz(a=X, b=X), "the file holds 'a', 'b'"),
    "torch.save": (zipped("archive/data.pkl", b"."), "Save a PyTorch file as safetensors"),
    "safetensors header cut": (safetensors("F32", X.tobytes())[:30], "header is truncated"),
    "safetensors cut": (safetensors("F32", X.tobytes())[:-50], "row 2: the data is truncated"),
    "safetensors not JSON": (flipped(safetensors("F32", X.tobytes()), 23), "the header is damaged"),
    "safetensors dtype": (safetensors("F8_E4M3", bytes(30)), "'F8_E4M3' is not supported"),
    "safetensors offsets": (safetensors("F32", X.tobytes(), data_offsets=[9, 1]), "data_offsets"),
    "safetensors offsets past the end": (
        safetensors("F32", X.tobytes(), data_offsets=[0, 999]),
        "data_offsets that do not fit its shape",
    ),
    "safetensors gap": (safetensors("F32", bytes(124), data_offsets=[4, 124]), "follows a gap"),
    "safetensors overlap": (safetensors("F32", X.tobytes(), others=byte_at(0)), "overlaps"),
    "safetensors cut in another tensor": (
        safetensors("F32", X.tobytes(), others=byte_at(120)),
        "tensor 'other': row 0: the data is truncated",
    ),
    "safetensors too long": (safetensors("F32", X.tobytes()) + b"more", "more data than"),
    "safetensors lower case": (safetensors("f32", X.tobytes()), "'f32' is not supported"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(floats, file, fault):
    contents, cause = REFUSED[fault]
    message = floats.error("--data", file(contents))
    assert "rows.dat: " in message and cause in message


@pytest.mark.parametrize(
    ("dtype", "stored", "kept", "lost"),
    [
        ("u8", "i8", 255, 256),
        ("u8", "i1", 127, -1),
        ("i32", "u4", 2**31 - 1, 2**31),
        ("i64", "u8", 2**63 - 1, 2**63),
        ("i64", "f4", -3, 0.5),
        ("i64", "f8", 2**62, np.nan),
        ("f32", "i8", 2**24, 2**24 + 1),
        ("bool", "u1", 1, 2),
    ],
)
def test_values_convert_unless_something_is_lost(reader, file, dtype, stored, kept, lost):
    read = reader(x=(dtype,))
    assert read.rows("--data", file(npy(np.array([0, kept], stored))))["x"].tolist() == [0, kept]
    message = read.error("--data", file(npy(np.array([0, kept, lost], stored))))
    assert "rows.dat: row 2: " in message and f"does not convert to {dtype}" in message


def test_files_of_one_input_are_joined(pairs, file):
    first, rest = file(npz(x=X[:2], y=Y[:2]), "first"), file(idx(X[2:]), "a=b")
    labels = file(npy(Y[2:].astype("u1")), "labels")
    rows = pairs.rows("--data", first, "--data", f"x={rest}", "--data", f"y={labels}")
    assert_array_equal(rows["x"], X)
    assert_array_equal(rows["y"], Y)


def test_inputs_must_be_named_supplied_and_equally_long(pairs, file):
    x, y = file(npy(X), "x.npy"), file(npy(Y[:4]), "y.npy")
    assert "x.npy: say which input this is for" in pairs.error("--data", x)
    assert "no input 'z'; its inputs are 'x', 'y'" in pairs.error("--data", f"z={x}")
    assert "input 'y' has no data" in pairs.error("--data", f"x={x}")
    assert "'x=' names no file" in pairs.predict("--data", "x=", status=2).stderr
    assert "absent.npy: cannot open" in pairs.error("--data", "x=absent.npy")
    message = pairs.error("--data", f"x={x}", "--data", f"y={y}")
    assert "y.npy: has 4 rows" in message and "x.npy has 5" in message


def test_data_may_come_through_a_pipe(floats, file):
    with subprocess.Popen(["cat", file(npy(X))], stdout=subprocess.PIPE) as cat:
        assert_array_equal(floats.rows("--data", "/dev/stdin", stdin=cat.stdout)["x"], X)


@pytest.mark.parametrize("kind", ["npy", "safetensors"])
def test_a_large_file_is_mapped_and_not_copied(bin_dir, classifier, tmp_path, kind):
    rows, images, labels = 4_000_000, tmp_path / "images", tmp_path / "labels.npy"
    shape, size = (rows, 8, 8, 3), rows * 192
    if kind == "npy":
        np.lib.format.open_memmap(images, "w+", "u1", shape)
    else:
        header = safetensors("U8", b"", shape=shape, data_offsets=[0, size])
        with images.open("wb") as sparse:
            sparse.write(header)
            sparse.truncate(len(header) + size)
    np.lib.format.open_memmap(labels, "w+", "i8", (rows,))
    data = ["--data", f"image={images}", "--data", f"label={labels}"]
    command = [bin_dir / "tinyc-run", "train", classifier(), *data, "--steps", "1000000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert b"4000000 rows" in process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    assert int(status.split("RssAnon:")[1].split()[0]) * 1024 < size / 50


CIFAR_IMAGES = np.random.default_rng(0).integers(256, size=(5, 3, 32, 32), dtype="u1")
CIFAR = np.column_stack([Y.astype("u1"), CIFAR_IMAGES.reshape(5, -1)])


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["channels first", "last"])
def test_cifar_batches(reader, file, axes):
    expected = CIFAR_IMAGES.transpose(axes)
    first, second = file(CIFAR[:3].tobytes(), "1.bin"), file(CIFAR[3:].tobytes(), "2.BIN")
    read = reader(kind=("i64",), picture=("u8", *expected.shape[1:]))
    rows = read.rows("--data", first, "--data", second)
    assert_array_equal(rows["picture"], expected)
    assert_array_equal(rows["kind"], Y)


def test_a_cifar_batch_may_start_like_idx_but_not_be_cut(reader, file):
    read, dark = reader(kind=("i64",), picture=("u8", 3, 32, 32)), CIFAR.copy()
    dark[0, :4] = [0, 0, 8, 1]
    assert read.rows("--data", file(dark.tobytes(), "a.bin"))["kind"].tolist() == [0, *Y[1:]]
    message = read.error("--data", file(CIFAR.tobytes()[:-1], "a.bin"))
    assert "a.bin: row 4: the file is truncated" in message


def test_text_is_its_bytes(reader, file):
    text, read = "\ufeffnaïve\r\ncafé".encode(), reader(tokens=("i64", 4))
    rows = read.rows("--text", f"tokens={file(text + b'..')}")["tokens"]
    assert rows.tolist() == [list(text[at : at + 4]) for at in range(0, 16, 4)]
    assert "the text has 3 bytes, and one row takes 4" in read.error("--text", file(b"abc"))
