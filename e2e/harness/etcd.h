#pragma once

#include "e2e/harness/api_client.h"
#include "e2e/harness/os/process.h"
#include "federation/base/temp_directory.h"

namespace kubefed::e2e {

// A real etcd on loopback, ready when constructed.
class Etcd {
 public:
  // Its data goes in a new folder under `parent`.
  explicit Etcd(const std::filesystem::path& parent);

  [[nodiscard]] const std::string& Url() const { return url_; }
  // The same over TLS.
  [[nodiscard]] const client::Endpoint& Gateway() const { return gateway_.Target(); }
  [[nodiscard]] pid_t Pid() const { return process_.Pid(); }

  api::Revision CurrentRevision();
  // Removes the keys under `prefix`, which ends in a slash, that were made after the revision.
  void RemoveNewer(const std::string& prefix, api::Revision revision);

 private:
  [[nodiscard]] Arguments Command() const;

  base::TempDirectory folder_;
  std::string url_;
  ApiClient gateway_;  // etcd's JSON API, on a second port, since our client speaks only HTTPS.
  Process process_;
};

}  // namespace kubefed::e2e
