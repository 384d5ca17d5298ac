from sftrack_ros.cli import main

main()
