"""R ranks of batch B train as one process of batch R·B does."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import counted_means
from support.mpi import on_ranks
from support.programs import run
from support.rank_models import rows


def rows_for(model, count):
    return rows(count, (1, 28, 28)) if model == "mlp" else rows(count)


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("model", ["mlp", "dropout", "convnet", "phases"])
def test_ranks_equal_one_larger_batch(train, library_for, data_file, assert_alike, model, ranks):
    data, held_out = (data_file(**rows_for(model, count)) for count in (101, 45))
    options = ["--data", data, "--eval-data", held_out, "--steps", 12, "--eval-every", 5]
    several = train(ranks, library_for(model, batch=8), *options, "--seed", 4)
    alone = train(1, library_for(model, batch=8 * ranks), *options, "--seed", 4)
    assert_alike(several, alone)
    assert several.stdout.count(f"{ranks} ranks of") == several.stdout.count("12 steps in") == 1


@pytest.mark.parametrize("model", ["mlp", "dropout", "convnet", "phases", "recipe"])
def test_all_ranks_hold_the_same_bits(library_for, build_dir, model):
    for name, values in rows_for(model, 101).items():
        values.tofile(name)
    # Without `sync`, the ranks' own statistics differ.
    library = library_for(model, batch=8, **({"sync": False} if model == "convnet" else {}))
    run(*on_ranks(3, build_dir / "test/distributed/every_rank_saves", library, 9))
    assert len({Path(rank).read_bytes() for rank in "012"}) == 1


@pytest.mark.parametrize(
    ("ranks", "accumulate", "flags"), [(2, 1, []), (3, 2, ["--keep-grads"]), (2, 1, ["-O0"])]
)
def test_a_recipe_sees_all_rows_and_averaged_gradients(
    train, library_for, data, assert_alike, ranks, accumulate, flags
):
    several = train(ranks, library_for("recipe", *flags, accumulate=accumulate), "--data", data)
    larger = library_for("recipe", batch=8 * ranks, accumulate=accumulate)
    assert_alike(several, train(1, larger, "--data", data))


def test_accumulating_ranks_take_the_batches_in_turn(train, library_for, data, assert_alike):
    several = train(2, library_for("dropout", accumulate=3), "--data", data)
    assert_alike(several, train(1, library_for("dropout", batch=48), "--data", data))


def test_without_sync_each_rank_has_its_own_statistics(train, library_for, data):
    """A process that accumulates normalises each batch alone too, and follows each in turn."""
    options = ["--data", data, "--steps", 1]
    several = train(2, library_for("convnet", batch=8, sync=False), *options).tensors
    in_turn = train(1, library_for("convnet", sync=False, accumulate=2), *options).tensors
    pooled = train(1, library_for("convnet", batch=16), *options).tensors
    np.testing.assert_allclose(several["c1.weight"], in_turn["c1.weight"], atol=1e-6)
    assert np.abs(several["c1.weight"] - pooled["c1.weight"]).max() > 1e-4
    np.testing.assert_allclose(several["bn1.running_mean"], pooled["bn1.running_mean"], atol=1e-7)
    assert several["bn1.num_batches_tracked"] == 1


def test_image_folders_are_shared_out_too(train, library_for, image_folder, assert_alike):
    options = ["--data", image_folder, "--eval-data", image_folder, "--resize", "imagenet"]
    several = train(2, library_for("dropout", accumulate=3), *options, "--eval-every", 4)
    assert_alike(several, train(1, library_for("dropout", batch=48), *options, "--eval-every", 4))


def test_a_folder_is_sampled_as_an_array_is(train, library_for, image_folder, data_file):
    library, same = library_for("dropout", batch=8), rows(48) | {"label": np.arange(48) % 3}
    from_array = train(2, library, "--data", data_file(**same))
    np.testing.assert_equal(train(2, library, "--data", image_folder).tensors, from_array.tensors)


# Of batches of 7: one rank has a single row and the others none; shares of 2, 1 and 1, one short.
@pytest.mark.parametrize("count", [1, 26])
def test_evaluation_counts_every_row_once(runner, library_for, data_file, count):
    command = [runner, "eval", library_for("convnet", batch=8), "--data", data_file(**rows(count))]
    alone, several = run(*command), run(*on_ranks(3, *command))
    assert several.stderr == alone.stderr
    expected, actual = json.loads(alone.stdout), json.loads(several.stdout)
    assert actual["loss"] == pytest.approx(expected["loss"], rel=1e-14)
    assert actual["metrics"] == pytest.approx(expected["metrics"], rel=1e-14)


@pytest.mark.parametrize(("ranks", "batch"), [(2, 6), (3, 2), (2, 1)])
def test_ranks_count_their_targets_together(
    train, compile_model, data_file, assert_alike, ranks, batch
):
    data = data_file(**counted_means.rows())
    options = ["--data", data, "--eval-data", data]
    sizes = {"batch": batch, "accumulate": 12 // ranks // batch, "eval_batch": 4}
    several = train(ranks, compile_model(counted_means.MODEL, **sizes), *options)
    assert_alike(several, train(1, compile_model(counted_means.MODEL), *options))
