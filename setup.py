from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="sftrack",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=[*find_packages(include=["sftrack_ros*"]), "sftrack_ros.config", "sftrack_ros.weights"],
    package_dir={"sftrack_ros.config": "config", "sftrack_ros.weights": "weights"},
    package_data={"": ["*"]},
    entry_points={"console_scripts": ["sftrack = sftrack_ros.cli:main"]},
    install_requires=[
        "aedat>=2.1",
        "av>=14",
        "h5py>=3.11",
        "jinja2>=3.0",
        "lz4>=4.0",
        "numba>=0.60",
        "numpy>=1.26",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.9",
        "rich>=13",
        "typer>=0.15",
        "zstandard>=0.21",
    ],
    extras_require={
        "train": [
            "huggingface-hub>=0.25",
            "lightning>=2.4",
            "onnx>=1.17",
            "onnxscript>=0.5",
            "safetensors>=0.4",
            "scikit-image>=0.24",
            "tensorboard>=2.16",
            "torch>=2.9",
        ],
        "flash": ["flash-attn>=2.6"],
        "dev": [
            "flatbuffers",
            "hypothesis",
            "mcap",
            "mypy~=2.5.0",
            "pytest",
            "rosbags>=0.11",
            "ruff~=0.17.8",
        ],
    },
)
