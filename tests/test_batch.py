"""The library under load: batches, threads, forks and long runs."""

import gc
import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import grouping
from grouping._threads import map_threads, thread_count

CALLS = {
    "contours": lambda image: grouping.group_contours(image).to_dict(),
    "lines": lambda image: grouping.group_contours(image, mode="lines").to_dict(),
    "matches": lambda image: [match.to_dict() for match in grouping.locate(image[30:110, 20:100], image)],
    "faces": lambda image: [face.to_dict() for face in grouping.locate_faces(image)],
}


def call(name, image):
    return CALLS[name](image)


@pytest.fixture(scope="module")
def astronaut(images):
    return grouping.read_image(images / "astronaut.jpg")


@pytest.fixture
def threads():
    before = cv2.getNumThreads()
    yield cv2.setNumThreads
    cv2.setNumThreads(before)


@pytest.mark.parametrize("spawned", [False, True])
def test_a_batch_keeps_its_order_and_goes_on_after_a_bad_file(images, spawned):
    files = [images / "coins.png", images / "gone.png", images / "README.md", images / "patch.png"] * 5
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        outcomes = list(grouping.run_batch(np.shape, files, executor=pool if spawned else None))
    assert [outcome.path for outcome in outcomes] == files
    assert [outcome.result for outcome in outcomes] == [(303, 384), None, None, (112, 112, 3)] * 5
    assert outcomes[1].to_dict()["error"] == f"{files[1]}: no such file or directory"


def test_a_batch_takes_a_folder_and_names_the_file_that_its_function_fails_on(images):
    outcomes = {
        outcome.path.name: outcome for outcome in grouping.run_batch(lambda image: image.shape[2], images)
    }
    assert "README.md" not in outcomes and outcomes["coffee.jpg"].result == 3
    assert outcomes["coins.png"].error.startswith(f"{images / 'coins.png'}: IndexError")


@pytest.mark.parametrize(("jobs", "each"), [(1, 2), (2, 1)])
def test_a_batch_that_fills_the_cores_gives_each_picture_one(images, threads, jobs, each):
    threads(2)
    outcomes = grouping.run_batch(lambda _: thread_count(), images, jobs=jobs)
    assert {outcome.result for outcome in outcomes} == {each} and thread_count() == 2


def test_swapped_arguments_are_refused(images):
    with pytest.raises(grouping.InputError, match="function comes first"):
        grouping.run_batch(images, np.shape)


def test_nested_thread_maps_finish_in_order_and_pass_errors_on(threads):
    threads(4)
    assert map_threads(lambda n: sum(map_threads(abs, range(n))), range(60)) == [
        sum(range(n)) for n in range(60)
    ]
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda n: 1 // n, range(-9, 9))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", CALLS)
def test_threads_and_forks_give_the_serial_result(astronaut, threads, name):
    image = np.tile(astronaut, (2, 2, 1))
    threads(1)
    serial = call(name, image)
    assert serial
    threads(3)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, [name] * 4, [image] * 4)) == [serial] * 4
    with multiprocessing.get_context("fork").Pool(1) as forked:
        assert forked.apply_async(call, (name, image)).get(timeout=60) == serial


@pytest.mark.parametrize("name", CALLS)
def test_repeated_calls_keep_no_memory(astronaut, name):
    def held_after(calls):
        for shift in range(calls):
            call(name, astronaut[40:190, 140 + shift : 290 + shift])
        gc.collect()
        sys._clear_type_cache()  # it holds up to 4,096 of the attribute names that numba looks up
        return tracemalloc.get_traced_memory()[0]

    held_after(30)
    tracemalloc.start()
    try:
        before = held_after(5)
        assert held_after(30) - before < 30_000
    finally:
        tracemalloc.stop()
