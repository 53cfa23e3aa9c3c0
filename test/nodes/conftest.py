import pytest


@pytest.fixture
def node(start):
    """A node in this process, on rclpy's default context, as the package's own nodes are."""
    import rclpy

    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node("tested")
    yield node
    node.destroy_node()
    rclpy.shutdown()
