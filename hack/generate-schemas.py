#!/usr/bin/env python3
"""Writes federation/api/schema/builtin_kinds.inc and builtin_types.inc from a kube-apiserver binary.

Usage: hack/generate-schemas.py PATH/TO/kube-apiserver

The server runs for a few seconds on loopback, on the etcd in PATH. Its discovery gives the kinds and its
OpenAPI the types. Protobuf field numbers come from the descriptors that are compiled into the binary.
"""
import contextlib
import json
import re
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
import zlib
from pathlib import Path

VERSION = "v1.34.3"
OUTPUT = Path(__file__).resolve().parent.parent / "federation/api"
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# Sent as request bodies, and never stored.
BODIES = [
    "io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions",
    "io.k8s.api.autoscaling.v1.Scale",
    "io.k8s.api.authentication.v1.TokenRequest",
    "io.k8s.api.authentication.v1.SelfSubjectReview",
    "io.k8s.api.authorization.v1.SelfSubjectAccessReview",
    "io.k8s.api.authorization.v1.SelfSubjectRulesReview",
    "io.k8s.api.authorization.v1.SubjectAccessReview",
]
GOGO_NULLABLE = 65001


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def api_server(binary):
    """Yields a function that GETs a path as JSON."""
    client, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    token = secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["openssl", "genrsa", "-out", f"{folder}/sa.key", "2048"], check=True)
        Path(folder, "tokens.csv").write_text(f"{token},admin,1,system:masters\n")

        def get(path, accept="application/json"):
            headers = {"Authorization": f"Bearer {token}", "Accept": accept}
            request = urllib.request.Request(f"https://127.0.0.1:{port}{path}", headers=headers)
            trust = ssl.create_default_context(cafile=f"{folder}/apiserver.crt")
            with urllib.request.urlopen(request, context=trust, timeout=30) as reply:
                return reply.read().decode() if path == "/readyz" else json.load(reply)

        etcd = ["etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={client}",
                f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"]
        server = [binary, f"--etcd-servers={client}", "--bind-address=127.0.0.1", f"--secure-port={port}",
                  "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={folder}",
                  f"--token-auth-file={folder}/tokens.csv", f"--service-account-key-file={folder}/sa.key",
                  f"--service-account-signing-key-file={folder}/sa.key", "--service-account-issuer=generator"]
        with running(etcd), running(server):
            for _ in range(120):
                with contextlib.suppress(OSError):
                    get("/readyz")
                    break
                time.sleep(0.5)
            yield get


def read_message(data):
    """A protobuf message as {number: [values]}. Descriptors hold only varints and byte strings."""
    position = 0

    def varint():
        nonlocal position
        value = shift = 0
        while True:
            byte = data[position]
            position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    fields = {}
    while position < len(data):
        tag, value = varint(), varint()
        if tag & 7 == 2:
            value, position = data[position:position + value], position + value
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def comparable(name):
    """Spelt so that a protobuf name and its OpenAPI counterpart are equal."""
    return re.sub(r"[-_$]", "", name.lstrip(".").replace("k8s.io.", "io.k8s.")).lower()


def read_descriptors(binary):
    """{message: [(field name, number, message type, is a pointer)]}"""
    image, messages = Path(binary).read_bytes(), {}
    for start in re.finditer(b"\x1f\x8b\x08\x00", image):
        try:
            data = zlib.decompressobj(31).decompress(image[start.start():start.start() + 200_000])
        except zlib.error:
            continue
        if b"generated.proto" not in data[:200]:
            continue
        file = read_message(data)
        for message in map(read_message, file.get(4, [])):
            fields = messages[comparable(f"{file[2][0].decode()}.{message[1][0].decode()}")] = []
            for field in map(read_message, message.get(2, [])):
                pointer = read_message(field.get(8, [b""])[0]).get(GOGO_NULLABLE) != [0]
                fields.append((field[1][0].decode(), field[3][0], field.get(6, [b""])[0].decode(), pointer))
    return messages


def field_numbers(messages, message, properties, outer=""):
    """Yields NAME=NUMBER, with * for a pointer, and 2.1 for a field that JSON lifts out of message 2."""
    names = {comparable(name): name for name in properties}
    for name, number, inner, pointer in messages[comparable(message)]:
        if found := names.get(comparable(name)):
            yield f"{found}={'*' if pointer else ''}{outer}{number}"
        else:
            yield from field_numbers(messages, inner, properties, f"{outer}{number}.")


def facts(schema):
    """The schema without its prose."""
    kept = {key: value for key, value in schema.items() if key not in ("description", "x-kubernetes-unions")}
    for key in kept.keys() & {"items", "additionalProperties"}:
        kept[key] = facts(kept[key])
    if "properties" in kept:
        kept["properties"] = {name: facts(field) for name, field in kept["properties"].items()}
    if "x-kubernetes-group-version-kind" in kept:
        del kept["x-kubernetes-group-version-kind"][1:]
    return kept


def compact(value):
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def stored(resources):
    """As in aggregated discovery, with only what the hub reads."""
    for resource in resources:
        if "watch" in resource["verbs"]:
            parts = [part["subresource"] for part in resource.get("subresources", [])]
            resource["subresources"] = [{"subresource": part} for part in parts if part in ("status", "scale")]
            resource["responseKind"] = {"kind": resource["responseKind"]["kind"]}
            del resource["verbs"]
            yield resource


def main(binary):
    kinds, schemas, wanted = [], {}, list(BODIES)
    with api_server(binary) as get:
        if not (found := get("/version")["gitVersion"]).startswith(VERSION):
            sys.exit(f"the tables are pinned to {VERSION}, and this server is {found}")
        for group in get("/api", AGGREGATED)["items"] + get("/apis", AGGREGATED)["items"]:
            name = group["metadata"].get("name", "")
            for version in group["versions"]:
                path = f"apis/{name}" if name else "api"
                schemas.update(get(f"/openapi/v3/{path}/{version['version']}")["components"]["schemas"])
                kinds += [(name, version["version"], resource) for resource in stored(version["resources"])]

    roots = {(kind["group"], kind["version"], kind["kind"]): name for name, schema in schemas.items()
             for kind in schema.get("x-kubernetes-group-version-kind", [])}
    header = f"// Made by hack/generate-schemas.py from kube-apiserver {VERSION}. Do not edit.\n"
    with open(OUTPUT / "builtin_kinds.inc", "w") as out:
        out.write(header)
        for group, version, resource in kinds:
            wanted.append(roots[group, version, resource["responseKind"]["kind"]])
            out.write(f'{{"{group}", "{version}", "{wanted[-1]}", R"({compact(resource)})"}},\n')

    types = {}
    while wanted:
        if (name := wanted.pop()) not in types:
            types[name] = compact(facts(schemas[name]))
            wanted += re.findall(r'"#/components/schemas/([^"]+)"', types[name])
    messages = read_descriptors(binary)
    with open(OUTPUT / "builtin_types.inc", "w") as out:
        out.write(header)
        for name, text in sorted(types.items()):
            properties = schemas[name].get("properties")
            numbers = " ".join(field_numbers(messages, name, properties)) if properties else ""
            out.write(f'{{"{name}", R"({text})", "{numbers}"}},\n')


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
