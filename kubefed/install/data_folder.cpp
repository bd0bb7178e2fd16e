#include "kubefed/install/data_folder.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include <fcntl.h>
#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/base/crypto.h"
#include "federation/base/environment.h"
#include "federation/base/files.h"
#include "federation/store/maintenance.h"

namespace kubefed::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAuthorityCertificate = "authority.crt";
constexpr std::string_view kAuthorityKey = "authority.key";
constexpr std::string_view kEncryptionKeys = "encryption.keys";
constexpr std::string_view kTokenKey = "token.key";
constexpr std::string_view kDigestKey = "digest.key";
constexpr std::array kKeyFiles{kAuthorityCertificate, kAuthorityKey, kEncryptionKeys, kTokenKey, kDigestKey};
constexpr std::array kEtcdFiles{kEtcdAuthority, kEtcdCertificate, kEtcdKey};
constexpr std::string_view kLockFile = "hub.lock";
constexpr size_t kKeyBytes = 32;
// Every kubeconfig trusts it, so it is made to outlast the federation.
constexpr auto kAuthorityLifetime = std::chrono::years(50);

const std::string& Required(const Identity& identity, std::string_view name) {
  const auto found = identity.files.find(name);
  if (found == identity.files.end())
    throw std::runtime_error(fmt::format("{} is missing; restore a backup", name));
  return found->second;
}

std::string Optional(const Identity& identity, std::string_view name) {
  const auto found = identity.files.find(name);
  return found == identity.files.end() ? "" : found->second;
}

std::string RandomKey() { return base::EncodeBase64(base::RandomBytes(kKeyBytes)) + "\n"; }

std::string KeyIn(const Identity& identity, std::string_view name) {
  const auto key = base::DecodeBase64(Required(identity, name));
  if (!key || key->size() != kKeyBytes)
    throw std::runtime_error(fmt::format("{} is damaged; restore a backup", name));
  return *key;
}

std::string TextOf(const FederationConfig& config) {
  return api::SerializeIndented(api::ToJson(config)) + "\n";
}

FederationConfig ParseConfig(std::string_view text) {
  FederationConfig config;
  try {
    config = api::FromJson<FederationConfig>(api::ParseJson(text));
  } catch (const api::StatusError& error) {
    throw std::runtime_error(fmt::format("{} is damaged: {}", kConfigFile, error.what()));
  }
  if (config.format != kDataFormat)
    throw std::runtime_error(
        fmt::format("the federation's data has format {}, and this kubefed reads format {}; "
                    "use the version that wrote it, or a later one",
                    config.format, kDataFormat));
  if (config.name.empty() || config.uid.empty() || config.certificate_seconds <= 0)
    throw std::runtime_error(
        fmt::format("{} is damaged: its name, uid or certificateSeconds is not valid", kConfigFile));
  if (config.OnEtcd() != config.etcd_prefix.ends_with('/'))
    throw std::runtime_error(
        fmt::format("{} is damaged: etcdServers needs an etcdPrefix that ends in a slash", kConfigFile));
  return config;
}

// That of a later format is not.
bool IsDamagedConfig(std::string_view text) {
  try {
    if (api::IntAt(api::ParseJson(text), {"format"}) <= kDataFormat) ParseConfig(text);
    return false;
  } catch (const std::runtime_error&) {
    return true;
  }
}

bool IsUnfinishedWrite(const fs::path& file) {
  return file.filename().string().contains(base::kUnfinishedSuffix);
}

bool IsLeftover(const fs::path& file) { return file.filename() == kLockFile || IsUnfinishedWrite(file); }

std::shared_ptr<std::FILE> Open(const fs::path& path, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot open " + path.string());
  return {file, [](std::FILE* opened) { std::fclose(opened); }};
}

}  // namespace

auth::Validity FederationConfig::CertificateValidity(base::WallTime now) const {
  return auth::Validity::For(now, std::chrono::seconds(certificate_seconds));
}

Address FederationConfig::Advertised() const {
  Address address = ParseAddress(listen);
  if (address.IsWildcard()) address.host = "127.0.0.1";
  if (!hosts.empty()) address.host = hosts.front();
  return address;
}

Identity Identity::Generate(FederationConfig config, base::WallTime now) {
  config.uid = base::RandomUuid();
  const auth::KeyPair authority =
      auth::MakeAuthority(config.name, auth::Validity::For(now, kAuthorityLifetime));
  Identity identity;
  identity.SetConfig(config);
  identity.files.emplace(kAuthorityCertificate, authority.certificate);
  identity.files.emplace(kAuthorityKey, authority.key);
  return identity;
}

Identity Identity::ReadFrom(const fs::path& folder) {
  Identity identity;
  identity.files.emplace(kConfigFile, base::ReadFile(folder / kConfigFile));
  const auto read = [&](std::string_view name) {
    if (fs::exists(folder / name)) identity.files.emplace(name, base::ReadFile(folder / name));
  };
  std::ranges::for_each(kKeyFiles, read);
  std::ranges::for_each(kEtcdFiles, read);
  return identity;
}

FederationConfig Identity::Config() const { return ParseConfig(Required(*this, kConfigFile)); }
auth::KeyPair Identity::Authority() const {
  return {.certificate = Required(*this, kAuthorityCertificate), .key = Required(*this, kAuthorityKey)};
}
store::Keyring Identity::EncryptionKeys() const {
  return store::Keyring::Parse(Required(*this, kEncryptionKeys));
}
std::string Identity::TokenKey() const { return KeyIn(*this, kTokenKey); }
std::string Identity::DigestKey() const { return KeyIn(*this, kDigestKey); }
void Identity::SetConfig(const FederationConfig& config) { files[std::string(kConfigFile)] = TextOf(config); }

client::EtcdAccess Identity::EtcdAccess() const {
  return {.servers = Config().etcd_servers,
          .authority = Optional(*this, kEtcdAuthority),
          .certificate = Optional(*this, kEtcdCertificate),
          .key = Optional(*this, kEtcdKey)};
}

void Identity::AddKeys() {
  files.emplace(kEncryptionKeys, store::Keyring::Generate().Serialize());
  files.emplace(kTokenKey, RandomKey());
  files.emplace(kDigestKey, RandomKey());
}

void Identity::TakeSettings(const Identity& other) {
  SetConfig(other.Config());
  for (const std::string_view name : kEtcdFiles) {
    files.erase(std::string(name));
    if (other.Config().OnEtcd() && other.files.contains(name)) files.emplace(name, Required(other, name));
  }
}

DataFolder::DataFolder(const fs::path& path)
    : path_((fs::weakly_canonical(fs::absolute(path)) / "").parent_path()) {}

DataFolder DataFolder::DefaultFor(std::string_view federation_name) {
  fs::path data_home = base::Environment("XDG_DATA_HOME");
  if (data_home.empty()) data_home = base::HomeFolder() / ".local" / "share";
  return DataFolder(data_home / "kubefed" / federation_name);
}

fs::path DataFolder::Store() const { return path_ / "store.db"; }
fs::path DataFolder::Scratch() const { return path_ / ".scratch"; }
fs::path DataFolder::Log() const { return path_ / "hub.log"; }
fs::path DataFolder::OldLog() const { return path_ / "hub.1.log"; }
fs::path DataFolder::AuditLog() const { return path_ / "audit.log"; }
fs::path DataFolder::AuditLog(int port) const { return path_ / fmt::format("audit.port-{}.log", port); }

std::optional<FederationConfig> DataFolder::FindConfig() const {
  if (!fs::exists(path_ / kConfigFile)) return std::nullopt;
  return ParseConfig(base::ReadFile(path_ / kConfigFile));
}

bool DataFolder::HoldsFederation() const {
  const auto config = FindConfig();
  return config && !config->unfinished;
}

bool DataFolder::HasLostSettingsOf(const Identity& identity) const {
  if (fs::exists(path_ / kConfigFile) && !IsDamagedConfig(base::ReadFile(path_ / kConfigFile))) return false;
  return std::ranges::any_of(std::array{kAuthorityCertificate, kAuthorityKey}, [&](std::string_view name) {
    return fs::exists(path_ / name) && base::ReadFile(path_ / name) == Required(identity, name);
  });
}

Identity DataFolder::Read() const {
  if (!HoldsFederation())
    throw std::runtime_error(
        fmt::format("{} holds no federation; make one with `kubefed init`, or bring one back "
                    "with `kubefed restore`",
                    path_.string()));
  return Identity::ReadFrom(path_);
}

void DataFolder::CheckUsable() const {
  if (!fs::exists(path_) || FindConfig()) return;
  if (!fs::is_directory(path_)) throw std::runtime_error(path_.string() + " is not a folder");
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    // What a file system starts with, and what a killed first write leaves.
    if (name != "lost+found" && !IsLeftover(entry))
      throw std::runtime_error(fmt::format("{} holds {} but no {}; give an empty or new folder as --data-dir",
                                           path_.string(), name, kConfigFile));
  }
}

void DataFolder::Create(Identity identity, const fs::path& store) const {
  CheckUsable();
  fs::create_directories(path_);
  const auto lock = Lock();
  Empty(identity.Config());
  identity.AddKeys();
  for (const std::string_view name : kKeyFiles)
    base::WritePrivateFile(path_ / name, Required(identity, name));
  if (identity.Config().OnEtcd()) return SaveSettings(identity);
  if (store.empty()) {
    store::CreateStore(Store());
  } else {
    store::BackUpStore(store, Store());
  }
  Save(identity.Config());
}

void DataFolder::SaveSettings(const Identity& identity) const {
  for (const std::string_view name : kEtcdFiles)
    if (identity.files.contains(name)) base::WritePrivateFile(path_ / name, Required(identity, name));
  Save(identity.Config());
}

void DataFolder::Save(const FederationConfig& config) const {
  base::WritePrivateFile(path_ / kConfigFile, TextOf(config));
}
void DataFolder::Save(const store::Keyring& keys) const {
  base::WritePrivateFile(path_ / kEncryptionKeys, keys.Serialize());
}

void DataFolder::Erase() const {
  const auto lock = Lock();
  Empty(FindConfig().value());
}

bool DataFolder::Remove() const {
  if (!fs::is_directory(path_)) return !fs::exists(path_);
  if (FindConfig()) {
    Erase();
    // The audit log moves on to audit.1.log, audit.2.log and so on.
    for (int number = 1; fs::remove(path_ / fmt::format("audit.{}.log", number));) ++number;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_))
      if (entry.path().filename().string().starts_with("audit.port-")) fs::remove(entry);
    for (const fs::path& file : {Log(), OldLog(), AuditLog(), path_ / kLockFile, path_ / kConfigFile})
      fs::remove(file);
  }
  // A killed init may have left just these. In a folder that holds anything else, they may not be ours.
  const std::vector<fs::path> rest(fs::directory_iterator(path_), {});
  if (!std::ranges::all_of(rest, IsLeftover)) return false;
  for (const fs::path& file : rest) fs::remove(file);
  std::error_code mounted;
  return fs::remove(path_, mounted);
}

void DataFolder::Empty(FederationConfig config) const {
  config.unfinished = true;
  Save(config);
  for (const fs::directory_entry& entry : fs::directory_iterator(path_))
    if (IsUnfinishedWrite(entry)) fs::remove(entry);
  fs::remove_all(Scratch());
  for (const std::string_view name : kKeyFiles) fs::remove(path_ / name);
  for (const std::string_view name : kEtcdFiles) fs::remove(path_ / name);
  for (const char* suffix : {"", "-wal", "-shm", "-journal", ".lock"}) fs::remove(Store().string() + suffix);
}

std::shared_ptr<void> DataFolder::Lock(bool shared) const {
  fs::permissions(path_, fs::perms::owner_all);
  const auto file = Open(path_ / kLockFile, "a+e");
  fs::permissions(path_ / kLockFile, fs::perms::owner_read | fs::perms::owner_write);
  struct flock whole{.l_type = static_cast<short>(shared ? F_RDLCK : F_WRLCK)};
  if (fcntl(fileno(file.get()), F_SETLK, &whole) != 0)
    throw std::runtime_error(
        fmt::format("a hub is already running on {}; end it with `kubefed stop`", path_.string()));
  return file;
}

std::optional<pid_t> DataFolder::Holder() const {
  if (!fs::exists(path_ / kLockFile)) return std::nullopt;
  struct flock whole{.l_type = F_WRLCK};
  if (fcntl(fileno(Open(path_ / kLockFile, "re").get()), F_GETLK, &whole) != 0 || whole.l_type == F_UNLCK)
    return std::nullopt;
  if (whole.l_pid <= 0)
    throw std::runtime_error(
        fmt::format("the hub on {} runs in another container or machine", path_.string()));
  return whole.l_pid;
}

}  // namespace kubefed::cli
