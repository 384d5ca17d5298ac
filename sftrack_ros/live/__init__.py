"""What the node does with a live stream. Nothing here imports rclpy."""
