#include "e2e/harness/etcd_cluster.h"

#include <csignal>

#include <fmt/format.h>

#include "e2e/harness/os/wait.h"
#include "e2e/harness/tls.h"
#include "federation/base/files.h"
#include "federation/client/curl_transport.h"

namespace kubefed::e2e {
namespace {

std::string FreeUrl() { return fmt::format("https://127.0.0.1:{}", FreePort()); }

}  // namespace

EtcdCluster::EtcdCluster(size_t size, const std::filesystem::path& parent) : folder_(parent), nodes_(size) {
  const auth::KeyPair hub = auth::IssueClientCertificate(Tls().authority, "hub", {}, FreshValidity());
  access_ = {.authority = Tls().authority.certificate, .certificate = hub.certificate, .key = hub.key};
  base::WritePrivateFile(File("ca.crt"), Tls().authority.certificate);
  base::WritePrivateFile(File("ca.key"), Tls().authority.key);
  base::WritePrivateFile(File("hub.crt"), hub.certificate);
  base::WritePrivateFile(File("hub.key"), hub.key);
  // A node shows its own certificate as a client too: to its peers, and from its gateway to itself.
  Process({{"openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-noenc",
            "-subj",
            "/CN=etcd",
            "-CA",
            File("ca.crt"),
            "-CAkey",
            File("ca.key"),
            "-keyout",
            File("node.key"),
            "-out",
            File("node.crt"),
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "extendedKeyUsage=serverAuth,clientAuth",
            "-addext",
            "basicConstraints=CA:FALSE"}})
      .Succeed();
  for (Node& node : nodes_) {
    node.peer_url = FreeUrl();
    access_.servers.push_back(FreeUrl());
  }
  for (size_t node = 0; node < size; ++node) Start(node);
  AwaitReady();
}

Arguments EtcdCluster::Flags() const {
  return {fmt::format("--etcd-servers={}", fmt::join(access_.servers, ",")),
          "--etcd-cafile=" + File("ca.crt"), "--etcd-certfile=" + File("hub.crt"),
          "--etcd-keyfile=" + File("hub.key")};
}

void EtcdCluster::Start(size_t node) {
  std::vector<std::string> peers;
  peers.reserve(nodes_.size());
  for (const Node& peer : nodes_) peers.push_back(fmt::format("n{}={}", peers.size(), peer.peer_url));
  Arguments command = {"etcd",
                       fmt::format("--name=n{}", node),
                       "--data-dir=" + File(fmt::format("n{}", node)),
                       "--listen-client-urls=" + access_.servers[node],
                       "--advertise-client-urls=" + access_.servers[node],
                       "--listen-peer-urls=" + nodes_[node].peer_url,
                       "--initial-advertise-peer-urls=" + nodes_[node].peer_url,
                       fmt::format("--initial-cluster={}", fmt::join(peers, ","))};
  for (const std::string side : {"--", "--peer-"}) {
    command.insert(command.end(),
                   {side + "client-cert-auth", side + "trusted-ca-file=" + File("ca.crt"),
                    side + "cert-file=" + File("node.crt"), side + "key-file=" + File("node.key")});
  }
  nodes_[node].process.emplace(Launch{command});
}

void EtcdCluster::Kill(size_t node) {
  nodes_[node].process->Signal(SIGKILL);
  nodes_[node].process->Wait();
  nodes_[node].process.reset();
}

void EtcdCluster::Freeze(size_t node) { nodes_[node].process->Signal(SIGSTOP); }
void EtcdCluster::Thaw(size_t node) { nodes_[node].process->Signal(SIGCONT); }

void EtcdCluster::AwaitReady() {
  for (size_t node = 0; node < nodes_.size(); ++node) {
    client::EtcdAccess one = access_;
    one.servers = {access_.servers[node]};
    client::Etcd etcd(loop_, client::CurlConnector(loop_), one);
    Process& process = nodes_[node].process.value();
    Eventually("etcd is ready", [&] {
      return !process.Running() || loop_.Run(etcd.Range({.key = "/"}, std::chrono::seconds(1))).revision > 0;
    });
    if (!process.Running()) process.Succeed();
  }
}

api::StringMap EtcdCluster::Dump(const std::string& prefix) {
  client::Etcd etcd(loop_, client::CurlConnector(loop_), access_);
  api::StringMap found;
  loop_.Run(etcd.Scan(prefix, [&](const client::EtcdEntry& entry) { found[entry.key] = *entry.value; }));
  return found;
}

void EtcdCluster::CompactAll() {
  client::Etcd etcd(loop_, client::CurlConnector(loop_), access_);
  loop_.Run(etcd.Compact(loop_.Run(etcd.Commit({.writes = {{"/neighbour", "x"}}})).revision));
}

}  // namespace kubefed::e2e
