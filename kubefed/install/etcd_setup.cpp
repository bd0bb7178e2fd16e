#include "kubefed/install/etcd_setup.h"

#include <algorithm>

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "federation/base/files.h"
#include "federation/client/curl_transport.h"

namespace kubefed::cli {
namespace {

// It is part of every request, beside an object that may nearly fill one.
constexpr size_t kLongestPrefix = 128;

std::string CheckedPrefix(std::string prefix) {
  if (!prefix.ends_with('/')) prefix += '/';
  const bool plain = std::ranges::all_of(prefix, [](char letter) { return letter > ' ' && letter <= '~'; });
  if (!plain || prefix == "/" || prefix.size() > kLongestPrefix)
    throw std::runtime_error(
        fmt::format("--etcd-prefix must be like /kubefed/fleet: at most {} ASCII characters, with no space",
                    kLongestPrefix));
  return prefix;
}

void TakeFile(Identity& identity, std::string_view name, const std::string& path) {
  if (!path.empty()) identity.files[std::string(name)] = ReadPemFile(path);
}

}  // namespace

void CheckEtcdServer(const std::string& server, bool has_certificates) {
  const auto url = boost::urls::parse_absolute_uri(server);
  const bool secure = url && url->scheme() == "https";
  // The text is not quoted: it may hold a password.
  if (url && url->has_userinfo())
    throw std::runtime_error("an etcd URL takes no user or password; use a client certificate");
  if (!url || url->encoded_host().empty() || (!secure && url->scheme() != "http"))
    throw std::runtime_error(fmt::format("\"{}\" is not a URL like https://etcd-1.example.com:2379", server));
  if (!secure && has_certificates)
    throw std::runtime_error(fmt::format("{} would not use etcd's certificates; write https://", server));
}

std::string ReadPemFile(const std::string& path) {
  std::string content = base::ReadFile(path);
  if (!content.contains("-----BEGIN ")) throw std::runtime_error(path + " is not a PEM file");
  return content;
}

std::vector<Option> EtcdFlags(EtcdOptions& options) {
  return {
      {"--etcd-servers", &options.servers,
       "Keep the store in this etcd cluster, so that replicas can share it"},
      {"--etcd-prefix", &options.prefix, "Of its keys there (default /kubefed/NAME)"},
      {"--etcd-cafile", &options.authority_file, "The authority of etcd's certificates"},
      {"--etcd-certfile", &options.certificate_file, "The hub's client certificate for etcd"},
      {"--etcd-keyfile", &options.key_file, "That certificate's key"},
  };
}

Identity WithEtcdFlags(Identity identity, const EtcdOptions& options) {
  FederationConfig config = identity.Config();
  if (!options.servers.empty()) config.etcd_servers = options.servers;
  if (!config.OnEtcd()) {
    if (!(options.prefix + options.authority_file + options.certificate_file + options.key_file).empty())
      throw std::runtime_error("the other --etcd flags need --etcd-servers");
    return identity;
  }
  if (options.certificate_file.empty() != options.key_file.empty())
    throw std::runtime_error("--etcd-certfile and --etcd-keyfile go together");
  for (const std::string& server : config.etcd_servers)
    CheckEtcdServer(server, !options.authority_file.empty() || !options.certificate_file.empty());
  if (!options.prefix.empty()) config.etcd_prefix = CheckedPrefix(options.prefix);
  if (config.etcd_prefix.empty()) config.etcd_prefix = fmt::format("/kubefed/{}/", config.name);
  identity.SetConfig(config);
  TakeFile(identity, kEtcdAuthority, options.authority_file);
  TakeFile(identity, kEtcdCertificate, options.certificate_file);
  TakeFile(identity, kEtcdKey, options.key_file);
  return identity;
}

void RequireSameStore(const FederationConfig& recorded, const FederationConfig& wanted) {
  if (recorded.etcd_prefix == wanted.etcd_prefix) return;
  throw std::runtime_error(
      fmt::format("this federation's store is in {}; move it with `kubefed backup` and `kubefed restore`",
                  recorded.OnEtcd() ? "etcd under " + recorded.etcd_prefix : "SQLite"));
}

EtcdConnection::EtcdConnection(base::EventLoop& loop, const Identity& identity)
    : etcd_(loop, client::CurlConnector(loop), identity.EtcdAccess()),
      place_{etcd_, store::EtcdKeys(identity.Config().etcd_prefix), identity.Config().uid} {}

void CreateInEtcd(base::EventLoop& loop, const Identity& identity) {
  const EtcdConnection etcd(loop, identity);
  loop.Run(store::CreateEtcdStore(etcd.Place()));
}

Step AwaitNoReplica(Session& session, const store::EtcdPlace& place) {
  return {"Check that no replica runs", [&] {
            session.WaitFor([&]() -> std::optional<std::string> {
              const std::optional<std::string> leader = session.loop.Run(store::FindLeader(place));
              if (!leader) return std::nullopt;
              return fmt::format("the replica at {} is running; stop every replica", *leader);
            });
          }};
}

Step RemoveFromEtcd(Session& session, const Identity& identity) {
  return {fmt::format("Delete {} in etcd", identity.Config().etcd_prefix), [&session, identity] {
            const EtcdConnection etcd(session.loop, identity);
            Explaining("cannot delete the store", "--force goes on, and leaves its keys in etcd",
                       [&] { session.loop.Run(store::RemoveEtcdStore(etcd.Place())); });
          }};
}

}  // namespace kubefed::cli
