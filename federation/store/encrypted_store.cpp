#include "federation/store/encrypted_store.h"

namespace kubefed::store {

base::Task<Revision> EncryptedStore::Open(std::function<void(Entry)> load, Watcher watcher) {
  // The inner store keeps its watcher, and may outlive this one.
  const auto decrypt = [keys = keys_](Entry& entry) {
    if (entry.value) entry.value = keys.Decrypt(entry.key, *entry.value);
  };
  return inner_.Open(
      [decrypt, load = std::move(load)](Entry entry) {
        decrypt(entry);
        load(std::move(entry));
      },
      [decrypt, watcher = std::move(watcher)](Revision revision, std::vector<Entry> writes) {
        for (Entry& entry : writes) decrypt(entry);
        watcher(revision, std::move(writes));
      });
}

base::Task<std::optional<Revision>> EncryptedStore::Commit(Transaction transaction) {
  for (Entry& entry : transaction.writes) {
    if (entry.value) entry.value = keys_.Encrypt(entry.key, *entry.value);
  }
  return inner_.Commit(std::move(transaction));
}

}  // namespace kubefed::store
