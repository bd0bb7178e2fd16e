#include "kubefed/commands/rotate_key.h"

#include "federation/store/maintenance.h"
#include "kubefed/commands/commands.h"
#include "kubefed/install/etcd_setup.h"
#include "kubefed/install/local_hub.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kReencrypting = "Encrypt the store under it, and drop the old key";

bool HasOldKeys(const store::Keyring& keys) { return keys.Serialize() != keys.WithoutOldKeys().Serialize(); }

void Reencrypt(Session& session, const DataFolder& folder) {
  const std::optional<pid_t> process = folder.Holder();
  if (!process) {
    const auto lock = folder.Lock();
    return FinishKeyRotation(folder);
  }
  if (kill(*process, kReloadSignal) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot signal the hub");
  client::Client hub = ConnectLocally(session, folder);
  session.WaitFor([&]() -> std::optional<std::string> {
    if (!folder.Holder()) throw std::runtime_error("the hub ended; see its log, and run this again");
    if (HasOldKeys(folder.Read().EncryptionKeys())) return "the hub is encrypting";
    return WhyNotReady(hub);
  });
}

Step AddKey(Session& session, const DataFolder& folder) {
  return {"Add a new key", [&] {
            const store::Keyring keys = folder.Read().EncryptionKeys();
            if (HasOldKeys(keys)) return session.progress.Done("an earlier run added it");
            folder.Save(keys.WithNewKey());
          }};
}

// A replica elsewhere would not have the new key, so none may run.
void RotateOnEtcd(Session& session, const DataFolder& folder) {
  const auto lock = folder.Lock();
  const EtcdConnection etcd(session.loop, folder.Read());
  const auto reencrypt = [&] {
    const store::Keyring keys = folder.Read().EncryptionKeys();
    session.loop.Run(store::ReencryptEtcdStore(etcd.Place(), keys));
    folder.Save(keys.WithoutOldKeys());
  };
  RunSteps(session, {AwaitNoReplica(session, etcd.Place()),
                     AddKey(session, folder),
                     {std::string(kReencrypting), reencrypt}});
  session.progress.Note("Copy encryption.keys to the data folder of every other replica.");
}

void RotateKey(Session& session, const DataFolder& folder) {
  if (folder.Read().Config().OnEtcd()) return RotateOnEtcd(session, folder);
  RunSteps(session,
           {AddKey(session, folder), {std::string(kReencrypting), [&] { Reencrypt(session, folder); }}});
}

}  // namespace

void FinishKeyRotation(const DataFolder& folder) {
  const store::Keyring keys = folder.Read().EncryptionKeys();
  if (!HasOldKeys(keys)) return;
  if (folder.Read().Config().OnEtcd())
    throw std::runtime_error("`kubefed rotate-key` has not finished; run it again");
  store::ReencryptStore(folder.Store(), keys);
  folder.Save(keys.WithoutOldKeys());
}

Command RotateKeyCommand() {
  auto data_dir = std::make_shared<std::string>();
  return {
      .name = "rotate-key",
      .summary = "Encrypt the hub's store under a new key",
      .details =
          "A running hub stops answering while it encrypts, then goes on. On etcd, stop every replica first. "
          "Backups carry their own key.",
      .examples = {"kubefed rotate-key"},
      .options = {DataDirFlag(*data_dir)},
      .run = [data_dir](Session& session) { RotateKey(session, FindDataFolder(session, *data_dir)); },
  };
}

}  // namespace kubefed::cli
