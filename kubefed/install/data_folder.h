#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "federation/api/json/reflect.h"
#include "federation/auth/certificates.h"
#include "federation/client/etcd/etcd.h"
#include "federation/store/keyring.h"
#include "kubefed/cli/values.h"
#include "sync/dns/settings.h"

namespace kubefed::cli {

inline constexpr int kDataFormat = 1;
inline constexpr std::string_view kConfigFile = "federation.json";
inline constexpr std::string_view kEtcdAuthority = "etcd-authority.crt";
inline constexpr std::string_view kEtcdCertificate = "etcd-client.crt";
inline constexpr std::string_view kEtcdKey = "etcd-client.key";

struct FederationConfig {
  int format = kDataFormat;
  // Set while the folder is being made or removed. Nothing in such a folder is worth keeping.
  bool unfinished = false;
  std::string name;
  std::string uid;
  std::string listen;
  // Other names and addresses that clients use. The first goes in kubeconfigs.
  std::vector<std::string> hosts;
  int64_t certificate_seconds = std::chrono::seconds(std::chrono::days(365)).count();
  // Both are empty for a store in SQLite.
  std::vector<std::string> etcd_servers;
  std::string etcd_prefix;
  std::optional<dns::Settings> dns;

  [[nodiscard]] bool OnEtcd() const { return !etcd_servers.empty(); }
  [[nodiscard]] auth::Validity CertificateValidity(base::WallTime now) const;
  // Where clients find the hub.
  [[nodiscard]] Address Advertised() const;
};
BOOST_DESCRIBE_STRUCT(FederationConfig, (),
                      (format, unfinished, name, uid, listen, hosts, certificate_seconds, etcd_servers,
                       etcd_prefix, dns))

// The small files of a data folder, by name. A backup, and the Secret in a host cluster, carry them too.
struct Identity {
  // With a new UID and authority.
  [[nodiscard]] static Identity Generate(FederationConfig config, base::WallTime now);
  [[nodiscard]] static Identity ReadFrom(const std::filesystem::path& folder);

  // These throw if their file is missing or damaged, or is of a later format.
  [[nodiscard]] FederationConfig Config() const;
  [[nodiscard]] auth::KeyPair Authority() const;
  [[nodiscard]] store::Keyring EncryptionKeys() const;
  [[nodiscard]] std::string TokenKey() const;
  [[nodiscard]] std::string DigestKey() const;
  [[nodiscard]] client::EtcdAccess EtcdAccess() const;

  void SetConfig(const FederationConfig& config);
  // Makes those that it lacks.
  void AddKeys();
  // Takes the other's settings, and its way to etcd or its lack of one.
  void TakeSettings(const Identity& other);

  api::StringMap files;
};

// All that a hub keeps, in a folder that only its owner can enter.
class DataFolder {
 public:
  explicit DataFolder(const std::filesystem::path& path);
  [[nodiscard]] static DataFolder DefaultFor(std::string_view federation_name);

  [[nodiscard]] const std::filesystem::path& Path() const { return path_; }
  [[nodiscard]] std::filesystem::path Store() const;
  [[nodiscard]] std::filesystem::path Scratch() const;
  [[nodiscard]] std::filesystem::path Log() const;
  [[nodiscard]] std::filesystem::path OldLog() const;
  [[nodiscard]] std::filesystem::path AuditLog() const;
  // Of a replica that listens elsewhere than init recorded, and so may share the folder.
  [[nodiscard]] std::filesystem::path AuditLog(int port) const;

  // Also that of an unfinished folder.
  [[nodiscard]] std::optional<FederationConfig> FindConfig() const;
  [[nodiscard]] bool HoldsFederation() const;
  // Whether its settings are missing or damaged, and its authority shows it to be that federation's.
  [[nodiscard]] bool HasLostSettingsOf(const Identity& identity) const;
  // Throws unless it holds a federation.
  [[nodiscard]] Identity Read() const;
  // Throws if it holds something that is not ours.
  void CheckUsable() const;

  // Replaces all that the folder holds. Makes the keys that `identity` lacks, and an empty store if none is
  // given to copy. A store in etcd is left to the caller.
  void Create(Identity identity, const std::filesystem::path& store = {}) const;
  // The settings, and the way to etcd.
  void SaveSettings(const Identity& identity) const;
  void Save(const FederationConfig& config) const;
  void Save(const store::Keyring& keys) const;
  // Deletes the store and the keys, and leaves the folder unfinished.
  void Erase() const;
  // Removes our files, and the folder if nothing else is in it. Returns whether it is gone.
  [[nodiscard]] bool Remove() const;

  // Held for as long as the result lives. Throws if another process has it, unless both share it.
  [[nodiscard]] std::shared_ptr<void> Lock(bool shared = false) const;
  // A process that holds the lock. Never ask while holding it: that would release it.
  [[nodiscard]] std::optional<pid_t> Holder() const;

 private:
  void Empty(FederationConfig config) const;

  std::filesystem::path path_;
};

}  // namespace kubefed::cli
