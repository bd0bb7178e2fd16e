#pragma once

#include <filesystem>

#include "federation/store/etcd/etcd_layout.h"
#include "federation/store/keyring.h"

// Work on a whole store in etcd. All of it throws std::runtime_error with a message for the user, and refuses
// a prefix that holds another federation.
namespace kubefed::store {

struct EtcdPlace {
  client::Etcd& etcd;
  EtcdKeys keys;
  std::string federation_uid;
};

// Also if a restore has not finished.
base::Task<bool> HasEtcdStore(EtcdPlace place);
// Makes an empty store, unless there is one.
base::Task<> CreateEtcdStore(EtcdPlace place);
// The address of the replica that leads, if any runs.
base::Task<std::optional<std::string>> FindLeader(EtcdPlace place);
// Replicas that run on it stop.
base::Task<> RemoveEtcdStore(EtcdPlace place);

// In the rest, entries keep their revisions, and the store's revision goes on from where it was.

// Copies one consistent state into a new SQLite store, and returns its revision. Replicas may be running.
base::Task<Revision> ExportEtcdStore(EtcdPlace place, std::filesystem::path copy);
// Replaces what is there with a SQLite store. If it is interrupted, no replica starts until it is run again.
base::Task<> ImportEtcdStore(EtcdPlace place, std::filesystem::path file);
// As ReencryptStore. No replica may run until it has finished; if it is interrupted, run it again.
base::Task<> ReencryptEtcdStore(EtcdPlace place, Keyring keys);

}  // namespace kubefed::store
