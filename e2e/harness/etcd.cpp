#include "e2e/harness/etcd.h"

#include <fmt/core.h>

#include "e2e/harness/os/wait.h"
#include "e2e/harness/tls.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

std::string FreeUrl(std::string_view scheme) { return fmt::format("{}://127.0.0.1:{}", scheme, FreePort()); }

}  // namespace

Etcd::Etcd(const std::filesystem::path& parent)
    : folder_(parent),
      url_(FreeUrl("http")),
      gateway_({.server = FreeUrl("https"), .authority = Tls().authority.certificate}),
      process_({.arguments = Command()}) {
  Eventually("etcd is ready", [&] { return !process_.Running() || CurrentRevision() > 0; });
  if (!process_.Running()) process_.Succeed();
}

Arguments Etcd::Command() const {
  const std::string peer = FreeUrl("http");
  return {"etcd",
          "--data-dir=" + folder_.Path().string(),
          "--listen-client-urls=" + url_ + "," + gateway_.Target().server,
          "--advertise-client-urls=" + url_,
          "--cert-file=" + Tls().certificate_file,
          "--key-file=" + Tls().key_file,
          "--listen-peer-urls=" + peer,
          "--initial-advertise-peer-urls=" + peer,
          "--initial-cluster=default=" + peer};
}

api::Revision Etcd::CurrentRevision() {
  const api::Json reply = gateway_.Create("/v3/kv/range", api::JsonObject{{"key", base::EncodeBase64("/")}});
  return std::stoll(std::string(api::StringAt(reply, {"header", "revision"})));
}

void Etcd::RemoveNewer(const std::string& prefix, api::Revision revision) {
  std::string end = prefix;
  ++end.back();
  const api::Json newer =
      gateway_.Create("/v3/kv/range", api::JsonObject{{"key", base::EncodeBase64(prefix)},
                                                      {"range_end", base::EncodeBase64(end)},
                                                      {"keys_only", true},
                                                      {"min_create_revision", revision + 1}});
  // One key a revision, as kube-apiserver's watches expect.
  for (const api::Json& entry : api::ArrayAt(newer, {"kvs"}))
    gateway_.Create("/v3/kv/deleterange", api::JsonObject{{"key", api::StringAt(entry, {"key"})}});
}

}  // namespace kubefed::e2e
