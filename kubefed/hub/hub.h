#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "federation/auth/certificates.h"
#include "federation/store/keyring.h"
#include "kubefed/hub/replica.h"
#include "sync/dns/settings.h"

namespace kubefed::cli {

// All that a hub needs to run. The signing and digest keys are 32 random bytes.
struct HubSettings {
  std::string federation_name;
  std::string federation_uid;
  std::string listen_host = "127.0.0.1";  // An IP address or a name.
  uint16_t listen_port = 0;               // Zero: any free one.
  std::filesystem::path store_path;
  std::optional<ReplicaSettings> replica;  // If the store is in etcd, and not at that path.
  std::filesystem::path audit_log_path;
  // PEM. It signs the certificates of clients: the common name is the user, and the organisations are the
  // groups.
  std::string authority_certificate;
  // Called at the start, and again when that certificate is due for renewal.
  std::function<auth::KeyPair()> issue_serving_certificate;
  store::Keyring encryption_keys;
  std::string token_signing_key;
  std::string digest_key;
  std::optional<dns::Settings> dns;
};

// A replica starts again if etcd is not there at the start, or no longer has the changes that it missed.
enum class HubEnd { kStopped, kStartAgain };

// Serves until SIGINT or SIGTERM, then lets the requests under way finish. Calls `on_ready` once, with the
// port, when requests are being answered. Throws if the store cannot be opened or the address is taken.
[[nodiscard]] HubEnd ServeHub(const HubSettings& settings,
                              const std::function<void(uint16_t port)>& on_ready);

}  // namespace kubefed::cli
