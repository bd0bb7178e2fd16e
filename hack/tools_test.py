#!/usr/bin/env python3
"""Tests the download path of tools.sh against a release server on loopback."""
import hashlib
import http.server
import io
import platform
import shutil
import subprocess
import tarfile
import tempfile
import threading
import unittest
from pathlib import Path

SCRIPT = Path(__file__).with_name("tools.sh")
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
KUBERNETES = f"/v1.34.3/bin/linux/{ARCHITECTURE}/"
# All that the script may call. With no conda among them, it downloads.
COMMANDS = "bash chmod curl gzip mkdir mktemp mv rm sed sha256sum tar uname".split()


def archive_of(member):
    """Holds one file, whose content is its own name."""
    packed, content = io.BytesIO(), Path(member).name.encode()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry = tarfile.TarInfo(member)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def releases():
    files = {}
    for tool in ("kube-apiserver", "kube-controller-manager", "kubectl"):
        files[KUBERNETES + tool] = tool.encode()
        files[KUBERNETES + tool + ".sha256"] = hashlib.sha256(tool.encode()).hexdigest().encode()
    for path, member, checksum in (
            (f"/helm-v4.2.0-linux-{ARCHITECTURE}.tar.gz", f"linux-{ARCHITECTURE}/helm", ".sha256sum"),
            (f"/v1.8.4/coredns_1.8.4_linux_{ARCHITECTURE}.tgz", "coredns", ".sha256")):
        files[path] = archive_of(member)
        files[path + checksum] = f"{hashlib.sha256(files[path]).hexdigest()}  {Path(path).name}\n".encode()
    return files


class ReleaseHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in self.server.files else 404)
        self.end_headers()
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *_):
        pass


class DownloadTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" with space")))
        for command in COMMANDS:
            (self.home / command).symlink_to(shutil.which(command))
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), ReleaseHandler))
        self.files = server.files = releases()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        address = f"http://127.0.0.1:{server.server_port}"
        self.env = {"HOME": self.home, "PATH": self.home, "KUBEFED_KUBERNETES_RELEASES": address,
                    "KUBEFED_HELM_RELEASES": address, "KUBEFED_COREDNS_RELEASES": address}

    def run_script(self, verb):
        return subprocess.run([SCRIPT, verb], env=self.env, capture_output=True, text=True)

    def provided(self, tool):
        found = shutil.which(tool, path=self.run_script("path").stdout.strip())
        return found and Path(found).read_text()

    def test_downloads_each_tool_once(self):
        self.assertEqual(self.run_script("install").returncode, 0)
        self.files.clear()
        self.assertEqual(self.run_script("install").returncode, 0)
        for tool in ("kube-apiserver", "kube-controller-manager", "kubectl", "helm", "coredns"):
            self.assertEqual(self.provided(tool), tool)

    def test_keeps_nothing_that_fails_its_checksum(self):
        self.files[KUBERNETES + "kubectl"] = b"cut sho"
        done = self.run_script("install")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("does not match its published checksum", done.stderr)
        self.assertEqual(list(self.home.rglob("kubectl")), [])

    def test_fails_without_a_checksum(self):
        del self.files[KUBERNETES + "kubectl.sha256"]
        self.assertNotEqual(self.run_script("install").returncode, 0)
        self.assertIsNone(self.provided("kubectl"))

    def test_downloads_only_what_the_assets_lack(self):
        own = self.home / "assets/kubectl"
        own.parent.mkdir()
        own.write_text("the user's own")
        own.chmod(0o755)
        self.env["KUBEBUILDER_ASSETS"] = own.parent
        del self.files[KUBERNETES + "kubectl"]
        self.assertEqual(self.run_script("install").returncode, 0)
        self.assertEqual((self.provided("kubectl"), self.provided("helm")), ("the user's own", "helm"))


if __name__ == "__main__":
    unittest.main()
