"""`scripts/install-cpu-torch`, with real pip, a stand-in for torch's wheel, and package indexes on loopback."""

import os
import re
import subprocess
import sys
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pip
import pytest

ROOT = Path(__file__).parent.parent
PINNED = re.search(r"(?m)^torch==(.*)", (ROOT / "constraints.txt").read_text())[1]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a separate CPU build.")


def write_wheel(folder, version):
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        about = f"torch-{version}.dist-info"
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


@pytest.fixture
def install(home):
    """Runs the script in an empty environment. It gives the notices, the installed builds and the paths requested."""
    requested = []

    class Index(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requested.append(self.path)

    write_wheel(home / "served/pypi/torch", PINNED)
    venv.create(home / "venv")
    (home / "borrowed").mkdir()
    (home / "borrowed/pip").symlink_to(Path(pip.__file__).parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Index, directory=home / "served")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        environment = {
            **{name: os.environ[name] for name in ("PATH", "HOME")},
            "PYTHONPATH": str(home / "borrowed"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": f"{address}/pypi",
            "PIP_FIND_LINKS": str(home / "wheels"),
            "TORCH_INDEX_URL": f"{address}/pytorch",
        }

        def run():
            command = [ROOT / "scripts/install-cpu-torch", home / "venv/bin/python"]
            notices = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
            return notices, [path.stem for path in home.glob("venv/lib/*/site-packages/torch-*")], requested

        yield run
        server.shutdown()


def test_a_local_wheel_is_used_without_asking_pytorch(home, install):
    write_wheel(home / "wheels", f"{PINNED}+cpu")
    notices, installed, requested = install()
    assert notices == ""
    assert installed == [f"torch-{PINNED}+cpu"]
    assert "/pytorch/torch/" not in requested


def test_otherwise_it_comes_from_the_index_of_pytorch_and_only_once(home, install):
    write_wheel(home / "served/pytorch/torch", f"{PINNED}+cpu")
    notices, installed, requested = install()
    assert notices == ""
    assert installed == [f"torch-{PINNED}+cpu"]
    requested.clear()
    install()
    assert requested == []


def test_without_a_cpu_build_a_notice_says_that_the_default_one_follows(install):
    notices, installed, _ = install()
    assert "its default build is installed" in notices
    assert installed == []
