# The defaults of tracker_node. `/**` makes them apply under any node name and namespace.
/**:
  ros__parameters:
    mode: "hybrid"                        # fast, slow, hybrid
    initial_box: [0.0, 0.0, 0.0, 0.0]     # [x, y, w, h]; all zeros for none
    auto_select: true                     # true, false
    max_targets: 1                        # 1 to 64
    camera_info_url: ""                   # a path or file:// URL; empty for the camera_info topic
    target_width: 0.0                     # 0.0 to 1000.0 m; zero for unknown
    model: ""                             # a path; empty for the shipped weights
    device: "auto"                        # auto, cpu, cuda
    autostart: true                       # true, false
    event_type: "auto"                    # auto, event_camera_msgs/msg/EventPacket, dvs_msgs/msg/EventArray, dv_ros2_msgs/msg/EventArray
    reliability: "best_effort"            # best_effort, reliable
    queue_depth: 256                      # 1 to 10000
    stale_after: 0.07                     # 0.01 to 60.0 s
    overlay_rate: 15.0                    # 0.1 to 60.0 Hz
