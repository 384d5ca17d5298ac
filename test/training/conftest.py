import pytest
import torch
from small_sets import write_users_folder


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return write_users_folder(tmp_path_factory.mktemp("recordings"))


@pytest.fixture
def no_export(monkeypatch):
    """The ONNX files take longer than these tests' training."""
    monkeypatch.setattr("sftrack_ros.training.trainer.export_model", lambda model, folder: None)
