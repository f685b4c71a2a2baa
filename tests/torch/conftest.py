import pytest

torch = pytest.importorskip("torch")


@pytest.fixture
def where(device, monkeypatch):
    """PyTorch's name for the place where `device` computes, which it then does by default."""
    monkeypatch.setenv("GENCORE_DEVICE", device)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    return "cpu" if device == "emulator" else device
