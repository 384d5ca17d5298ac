from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="sftrack",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.12",
    packages=[*find_packages(include=["sftrack_ros*"]), "sftrack_ros.config", "sftrack_ros.weights"],
    package_dir={"sftrack_ros.config": "config", "sftrack_ros.weights": "weights"},
    package_data={"": ["*"]},
    entry_points={"console_scripts": ["sftrack = sftrack_ros.cli:main"]},
    install_requires=[
        "av>=19.2",
        "coverage>=7.19",  # numba imports it if it is there, and fails on the 7.4 that comes with Jazzy
        "h5py>=3.16",
        "jinja2>=3.1.6",
        "joblib>=1.6",
        "lz4>=4.4.5",
        "numba>=0.68.1",
        "onnxruntime>=1.32",
        "pyyaml>=6.0.5",
        "rich>=15",
        "typer>=0.37.1",
        "zstandard>=0.26",
        # Jazzy is built against NumPy 1.26, and these are the last releases that run on it.
        "numpy>=1.26.4",
        "opencv-python-headless>=4.11",
        "scipy>=1.17.1",
    ],
    extras_require={
        "train": [
            "huggingface-hub>=2.9",
            "lightning>=2.6.6",
            "onnx>=1.24",
            "onnxscript>=0.7.2",
            "safetensors>=0.8",
            "scikit-image>=0.26",
            "tensorboard>=2.22",
            "torch>=2.15,<2.16",  # torch-geometric 2.8.1 does not import under 2.16; lift this once a release does
            "torch-geometric>=2.8.1",
        ],
        "flash": ["flash-attn>=2.8.3"],
        "dev": [
            "flatbuffers>=26.12",
            "hypothesis>=6.179",
            "import-linter>=2.18",
            "mcap>=1.7",
            "mypy~=2.5.0",
            "pytest>=9.2",
            "rosbags>=0.11.11",
            "ruff~=0.17.8",
        ],
    },
)
