#pragma once

#include "federation/store/keyring.h"
#include "federation/store/store.h"

namespace kubefed::store {

// Encrypts every value on its way to another store, since Secret data can sit in any object's
// annotations. Entries' keys stay readable.
class EncryptedStore final : public Store {
 public:
  EncryptedStore(Store& inner, Keyring keys) : inner_(inner), keys_(std::move(keys)) {}

  base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) override;
  base::Task<std::optional<Revision>> Commit(Transaction transaction) override;

 private:
  Store& inner_;
  Keyring keys_;
};

}  // namespace kubefed::store
