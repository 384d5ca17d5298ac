import pytest


@pytest.fixture(scope="session")
def shared_node(ros, tmp_path_factory):
    from live_node import LiveNode

    with LiveNode(tmp_path_factory.mktemp("node") / "node.log", "/shared") as live:
        yield live


@pytest.fixture
def live(shared_node):
    """One node process for most tests, activated afresh for each."""
    shared_node.reset()
    yield shared_node
    print(shared_node.log)
    assert shared_node.node.process.poll() is None
    assert "Traceback" not in shared_node.log
    assert "compiling" not in shared_node.log  # once it is ready
