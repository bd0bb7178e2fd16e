#pragma once

#include <map>

#include <gmock/gmock.h>

#include "federation/base/temp_directory.h"
#include "federation/store/encrypted_store.h"
#include "federation/store/maintenance.h"
#include "federation/store/memory_store.h"
#include "federation/store/sqlite_store.h"

namespace kubefed::store {

using Opener = std::function<std::unique_ptr<Store>()>;

struct Backend {
  bool sqlite = true;
  bool encrypted = true;
  // Makes a store of another kind, and returns the way to open it.
  std::function<Opener(base::EventLoop&)> elsewhere;
};

// For tests: a store, and the picture of it that a user builds from what it loads and watches.
class StoreFixture : public testing::Test {
 protected:
  using Contents = std::map<std::string, std::pair<std::string, Revision>>;

  StoreFixture() { CreateStore(file); }

  void Close() {
    encrypted_.reset();
    sqlite_.reset();
    other_.reset();
  }

  // Closes the store first, so calling it again is a restart.
  Revision Open() {
    Close();
    contents.clear();
    store = &memory_;
    if (backend.sqlite) store = &sqlite_.emplace(loop, file);
    if (backend.elsewhere) {
      if (!open_other_) open_other_ = backend.elsewhere(loop);
      other_ = open_other_();
      store = other_.get();
    }
    if (backend.encrypted) store = &encrypted_.emplace(*store, keys);
    return loop.Run(store->Open([this](const Entry& entry) { Note(entry); },
                                [this](Revision revision, const std::vector<Entry>& writes) {
                                  watched.push_back(revision);
                                  for (const Entry& entry : writes) Note(entry);
                                }));
  }

  std::optional<Revision> Commit(Transaction transaction) {
    return loop.Run(store->Commit(std::move(transaction)));
  }
  Revision Put(const std::string& key, const std::string& value) {
    return Commit({.writes = {{key, value}}}).value();
  }

  base::TempDirectory folder;
  std::filesystem::path file = folder.Path() / "store.db";
  Keyring keys = Keyring::Generate();
  Backend backend;
  base::EventLoop loop;
  Store* store = nullptr;
  Contents contents;
  std::vector<Revision> watched;

 private:
  void Note(const Entry& entry) {
    contents.erase(entry.key);
    if (entry.value) contents[entry.key] = {*entry.value, entry.revision};
  }

  MemoryStore memory_{loop};
  std::optional<SqliteStore> sqlite_;
  Opener open_other_;
  std::unique_ptr<Store> other_;
  std::optional<EncryptedStore> encrypted_;
};

// What every Store promises. contract_test.cpp has the tests.
class StoreContract : public StoreFixture, public testing::WithParamInterface<Backend> {
 protected:
  void SetUp() override {
    backend = GetParam();
    ASSERT_EQ(Open(), 1);
  }

  base::Task<> Increment(int times);
};

inline auto FailsWith(const std::string& words) {
  return testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(words));
}

}  // namespace kubefed::store
