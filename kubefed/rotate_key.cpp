#include "kubefed/rotate_key.h"

#include "federation/store/maintenance.h"
#include "kubefed/commands.h"
#include "kubefed/local_hub.h"

namespace kubefed::cli {
namespace {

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

void RotateKey(Session& session, const DataFolder& folder) {
  if (folder.Read().Config().OnEtcd())
    throw std::runtime_error(
        "the key of a store in etcd cannot be changed in place; back it up, `kubefed restore --sqlite`, "
        "rotate there, and move it back");
  const store::Keyring keys = folder.Read().EncryptionKeys();
  RunSteps(session,
           {
               {"Add a new key",
                [&] {
                  if (HasOldKeys(keys)) return session.progress.Done("an earlier run added it");
                  folder.Save(keys.WithNewKey());
                }},
               {"Encrypt the store under it, and drop the old key", [&] { Reencrypt(session, folder); }},
           });
}

}  // namespace

void FinishKeyRotation(const DataFolder& folder) {
  const store::Keyring keys = folder.Read().EncryptionKeys();
  if (!HasOldKeys(keys)) return;
  store::ReencryptStore(folder.Store(), keys);
  folder.Save(keys.WithoutOldKeys());
}

Command RotateKeyCommand() {
  auto data_dir = std::make_shared<std::string>();
  return {
      .name = "rotate-key",
      .summary = "Encrypt the hub's store under a new key",
      .details =
          "A running hub stops answering while it encrypts, then goes on. Backups carry their own key.",
      .examples = {"kubefed rotate-key"},
      .options = {DataDirFlag(*data_dir)},
      .run = [data_dir](Session& session) { RotateKey(session, FindDataFolder(session, *data_dir)); },
  };
}

}  // namespace kubefed::cli
