import pytest

from grouping import read_image


@pytest.fixture(scope="session")
def camera(images):
    return read_image(images / "camera.png")


@pytest.fixture(scope="session")
def astronaut(images):
    return read_image(images / "astronaut.jpg")


@pytest.fixture(scope="session")
def coffee(images):
    return read_image(images / "coffee.jpg")


@pytest.fixture(scope="session")
def head(camera):
    """A crop whose middle is at (239.5, 149.5)."""
    return camera[100:200, 180:300]
