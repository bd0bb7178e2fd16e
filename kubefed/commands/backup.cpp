#include <cstdio>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/base/files.h"
#include "federation/base/temp_directory.h"
#include "federation/registry/registry.h"
#include "federation/store/encrypted_store.h"
#include "federation/store/maintenance.h"
#include "federation/store/sqlite_store.h"
#include "kubefed/commands/commands.h"
#include "kubefed/install/etcd_setup.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/install/local_hub.h"
#include "sync/desired/epoch.h"

// A backup is three parts: a line with this mark and the SHA-256 of the rest; a line of JSON with the data
// folder's small files; and the bytes of the store, in SQLite's format also if it came from etcd.
namespace kubefed::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = "kubefed backup 1 ";

struct BackupOptions {
  std::string file;
  std::string data_dir;
};

struct RestoreOptions {
  std::string file;
  std::string data_dir;
  std::string listen;
  EtcdOptions etcd;
  bool sqlite = false;
  bool replace = false;
  bool no_start = false;
  bool dry_run = false;
};

std::string FirstLineFor(std::string_view rest) {
  return fmt::format("{}{}\n", kMark, base::EncodeHex(base::Sha256(rest)));
}

store::Revision CopyStore(Session& session, const DataFolder& folder, const Identity& identity,
                          const fs::path& copy) {
  if (!identity.Config().OnEtcd()) return store::BackUpStore(folder.Store(), copy);
  const EtcdConnection etcd(session.loop, identity);
  return session.loop.Run(store::ExportEtcdStore(etcd.Place(), copy));
}

void BackUp(Session& session, const BackupOptions& options) {
  const DataFolder folder = FindDataFolder(session, options.data_dir);
  const Identity identity = folder.Read();
  const bool to_stdout = options.file == "-";
  if (!to_stdout && fs::exists(options.file))
    throw std::runtime_error(options.file + " exists; choose another name");
  fs::create_directory(folder.Scratch());
  const base::TempDirectory scratch(folder.Scratch());
  const fs::path copy = scratch.Path() / "store";
  const auto write = [&] {
    std::string content = api::Serialize(api::ToJson(identity.files)) + "\n" + base::ReadFile(copy);
    content.insert(0, FirstLineFor(content));
    if (!to_stdout) return base::WritePrivateFile(options.file, content);
    if (std::fwrite(content.data(), 1, content.size(), stdout) != content.size())
      throw std::runtime_error("cannot write to standard output");
  };
  RunSteps(session, {
                        {"Copy the store",
                         [&] {
                           session.progress.Done(
                               fmt::format("revision {}", CopyStore(session, folder, identity, copy)));
                         }},
                        {"Check the copy",
                         [&] {
                           session.progress.Done(fmt::format(
                               "{} entries", store::VerifyStore(copy, identity.EncryptionKeys())));
                         }},
                        {"Write " + (to_stdout ? "it to standard output" : options.file), write},
                    });
}

// Writes the backup's store to `store`, and checks all of it.
Identity Unpack(const std::string& file, const fs::path& store) {
  const std::string content = base::ReadFile(file);
  if (!content.starts_with(kMark))
    throw std::runtime_error(file + " is not a backup that this kubefed can read");
  const std::string_view rest = std::string_view(content).substr(content.find('\n') + 1);
  if (!content.starts_with(FirstLineFor(rest))) throw std::runtime_error(file + " is damaged or cut short");
  const size_t end_of_files = rest.find('\n');
  Identity identity{.files = api::StringMapAt(api::ParseJson(rest.substr(0, end_of_files)), {})};
  base::WritePrivateFile(store, rest.substr(end_of_files + 1));
  store::VerifyStore(store, identity.EncryptionKeys());
  return identity;
}

// The members may hold newer copies than the backup, so nothing is sent until someone has looked.
size_t PauseMembers(base::EventLoop& loop, const fs::path& file, const store::Keyring& keys) {
  store::SqliteStore sqlite(loop, file);
  store::EncryptedStore encrypted(sqlite, keys);
  registry::Registry registry(encrypted, loop);
  loop.Run(registry.Open());
  return loop.Run(sync::MarkRestored(registry, loop));
}

DataFolder TargetOf(Session& session, const RestoreOptions& options, const FederationConfig& config) {
  if (!options.data_dir.empty()) return DataFolder(options.data_dir);
  const std::string recorded = session.Kubeconfig().FederationOf(config.name).data_dir;
  return recorded.empty() ? DataFolder::DefaultFor(config.name) : DataFolder(recorded);
}

// What the folder holds of the backup's federation, if it has its settings. Throws unless that may be
// replaced.
std::optional<Identity> CheckFolder(const RestoreOptions& options, const DataFolder& folder,
                                    const Identity& backup) {
  const std::string path = folder.Path();
  std::optional<Identity> present;
  if (!folder.HasLostSettingsOf(backup)) {
    folder.CheckUsable();
    if (!folder.HoldsFederation()) return std::nullopt;
    present = folder.Read();
    if (present->Config().uid != backup.Config().uid)
      throw std::runtime_error(path + " holds another federation; choose another --data-dir");
  }
  if (!options.replace)
    throw std::runtime_error(
        path + " holds this federation; give --replace to lose what was written since the backup");
  const bool has_moved = fs::exists(folder.Store()) == backup.Config().OnEtcd();
  if (!present && has_moved && !options.sqlite && options.etcd.servers.empty())
    throw std::runtime_error(path +
                             " has lost its settings, and its store is not where the backup's was; give "
                             "--sqlite or --etcd-servers");
  return present;
}

// Returns the settings to restore with.
FederationConfig CheckTarget(Session& session, const RestoreOptions& options, const DataFolder& folder,
                             FederationConfig config) {
  CheckContextIsFree(session, config.name, config.uid);
  // Two hubs of one federation would undo each other's work in the members.
  const std::string elsewhere = session.Kubeconfig().FederationOf(config.name).data_dir;
  if (!elsewhere.empty() && elsewhere != folder.Path() && DataFolder(elsewhere).Holder())
    throw std::runtime_error(
        fmt::format("this federation's hub is running on {}; end it with `kubefed stop`", elsewhere));
  const Address listen = ParseAddress(options.listen.empty() ? config.listen : options.listen);
  if (!folder.Holder() || listen.ToString() != config.listen)
    config.listen = ReserveAddress(listen).ToString();
  return config;
}

// The store goes where the flags say, or else where `settings` has it.
Identity Settle(Session& session, const RestoreOptions& options, const DataFolder& folder,
                Identity settings) {
  FederationConfig config = CheckTarget(session, options, folder, settings.Config());
  if (options.sqlite) {
    if (!options.etcd.servers.empty()) throw std::runtime_error("give --sqlite or --etcd-servers, not both");
    config.etcd_servers.clear();
    config.etcd_prefix.clear();
  }
  settings.SetConfig(config);
  return WithEtcdFlags(std::move(settings), options.etcd);
}

bool LeavesEtcd(const FederationConfig& from, const FederationConfig& to) {
  return from.OnEtcd() && (from.etcd_servers != to.etcd_servers || from.etcd_prefix != to.etcd_prefix);
}

// A replica that went on there would be a second hub. But the loss of that etcd may be why we are moving.
Step AwaitNoReplicaLeftBehind(Session& session, const Identity& old) {
  return {"Check that no replica runs on the old store", [&session, old] {
            const EtcdConnection etcd(session.loop, old);
            try {
              session.loop.Run(store::FindLeader(etcd.Place()));
            } catch (const api::StatusError& error) {
              session.progress.Done("cannot tell");
              session.progress.Warn(fmt::format("{}; stop every replica before it returns", error.what()));
              return session.RestartTimeout();
            }
            AwaitNoReplica(session, etcd.Place()).run();
          }};
}

void WriteFolder(const DataFolder& folder, const Identity& identity, const fs::path& store) {
  if (folder.HasLostSettingsOf(identity)) {
    FederationConfig config = identity.Config();
    config.unfinished = true;
    folder.Save(config);
  }
  folder.Create(identity, store);
}

void CheckEtcd(Session& session, const RestoreOptions& options, const store::EtcdPlace& place) {
  if (session.loop.Run(store::HasEtcdStore(place)) && !options.replace)
    throw std::runtime_error(fmt::format(
        "etcd holds this federation under {}; give --replace to lose what was written since the backup",
        place.keys.prefix));
}

void Restore(Session& session, const RestoreOptions& options) {
  const base::TempDirectory scratch;
  const fs::path store = scratch.Path() / "store";
  Identity identity;
  RunSteps(session, {{"Check " + options.file, [&] { identity = Unpack(options.file, store); }}});
  const FederationConfig config = identity.Config();
  const DataFolder folder = TargetOf(session, options, config);
  // With the settings that the federation had last, as far as this machine knows.
  Identity old;
  const auto check = [&] {
    old = CheckFolder(options, folder, identity).value_or(identity);
    identity.TakeSettings(Settle(session, options, folder, old));
  };
  RunSteps(session, {{"Check the folder and the address", check}});
  std::optional<EtcdConnection> etcd;
  if (identity.Config().OnEtcd()) {
    etcd.emplace(session.loop, identity);
    RunSteps(session, {{"Check etcd", [&] { CheckEtcd(session, options, etcd->Place()); }}});
  }

  const auto prepare = [&] {
    // Beyond any revision that the lost hub can have reached.
    store::AdvanceRevision(store, std::chrono::microseconds(session.loop.Today().time_since_epoch()).count());
    session.progress.Done(
        fmt::format("{} paused", PauseMembers(session.loop, store, identity.EncryptionKeys())));
  };
  Steps steps{{"Move revisions forward, and pause the members", prepare}};
  if (folder.Holder()) steps.push_back(StopHub(session, folder));
  if (LeavesEtcd(old.Config(), identity.Config())) steps.push_back(AwaitNoReplicaLeftBehind(session, old));
  if (etcd) {
    steps.push_back(AwaitNoReplica(session, etcd->Place()));
    steps.push_back({"Write " + etcd->Place().keys.prefix + " in etcd",
                     [&] { session.loop.Run(store::ImportEtcdStore(etcd->Place(), store)); }});
  }
  steps.push_back({"Write " + folder.Path().string(), [&] { WriteFolder(folder, identity, store); }});
  steps.push_back(WriteLocalContext(session, folder, config.name));
  if (!options.no_start) steps.push_back(StartHub(session, folder));
  RunSteps(session, steps, options.dry_run);
  if (!options.dry_run)
    session.progress.Note("Bring the hub's objects up to date, then `kubefed resume` each member.");
}

}  // namespace

Command BackupCommand() {
  auto options = std::make_shared<BackupOptions>();
  return {
      .name = "backup",
      .summary = "Write the whole federation to one file",
      .details =
          "The hub may be running. The file holds the federation's keys and its members' credentials: guard "
          "it.",
      .examples = {"kubefed backup fleet.backup", "kubefed backup - | gpg --symmetric > fleet.backup.gpg"},
      .options = {{"FILE", &options->file, "A new file, or - for standard output", true},
                  DataDirFlag(options->data_dir)},
      .run = [options](Session& session) { BackUp(session, *options); },
  };
}

Command RestoreCommand() {
  auto options = std::make_shared<RestoreOptions>();
  Command command = {
      .name = "restore",
      .summary = "Bring a federation back from a backup",
      .details =
          "Every member starts paused. Resuming one takes it over from the old hub, should that still run.\n"
          "Copies that are newer than the backup, or that only its selectors exclude, are left alone.",
      .examples = {"kubefed restore fleet.backup", "kubefed restore fleet.backup --replace",
                   "kubefed restore fleet.backup --replace --etcd-servers https://etcd-1:2379"},
      .options = {{"FILE", &options->file, "What `kubefed backup` wrote", true},
                  DataDirFlag(options->data_dir),
                  {"--listen", &options->listen, "HOST:PORT, in place of the backup's"},
                  {"--replace", &options->replace, "Stop the hub, and replace the data in its folder"},
                  {"--no-start", &options->no_start, "Don't start the hub"},
                  DryRunFlag(options->dry_run),
                  {"--sqlite", &options->sqlite, "Keep the store in the data folder, though it was in etcd"}},
      .run = [options](Session& session) { Restore(session, *options); },
  };
  std::ranges::move(EtcdFlags(options->etcd), std::back_inserter(command.options));
  return command;
}

}  // namespace kubefed::cli
