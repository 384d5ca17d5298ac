"""The tracker node as a child process."""

import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix

from sftrack_ros.errors import InputError

log = logging.getLogger(__name__)


@contextmanager
def tracker_process(namespace: str, parameters: Mapping[str, Any]) -> Iterator[Callable[[], None]]:
    """Yield a function that raises the node's last words if it has ended."""
    executable = Path(get_package_prefix("sftrack"), "lib", "sftrack", "tracker_node")
    command = [sys.executable, str(executable), "--ros-args", "--log-level", "warn", "--disable-external-lib-logs"]
    command += ["-r", f"__ns:={namespace}", "-r", f"/diagnostics:={namespace}/diagnostics"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    environment = os.environ | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}", "RCUTILS_COLORIZED_OUTPUT": "0"}

    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)

        def said() -> list[str]:
            return re.findall(r"\S.*", Path(output.name).read_text(errors="replace"))

        def check() -> None:
            if process.poll() is not None:
                last_words = (said() or [f"status {process.returncode}"])[-1]
                raise InputError(f"the node ended: {last_words.removeprefix('sftrack: ')}")

        try:
            yield check
            kinds = {re.sub(r"[\d.]+", "", line): line for line in said()}
            for line in kinds.values():
                log.warning("node: %s", line)
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
