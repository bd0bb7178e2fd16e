#pragma once

#include "federation/client/etcd/etcd.h"
#include "federation/store/store.h"

namespace kubefed::store {

// Where a federation lives in etcd. Under its prefix:
//
//   manifest  Whose store it is, and the revision at which it began in this etcd.
//   data/KEY  The entries.
//   head      Written last by every transaction, with its name. Its revision is the store's, whatever other
//             programs write to the same etcd.
//   epoch     Every transaction expects its revision, so writing it voids those that are still on their way.
//   leader    The elected replica's address, on its lease.
struct EtcdKeys {
  // The prefix ends in a slash.
  explicit EtcdKeys(const std::string& root)
      : prefix(root),
        manifest(root + "manifest"),
        data(root + "data/"),
        head(root + "head"),
        epoch(root + "epoch"),
        leader(root + "leader") {}

  std::string prefix;
  std::string manifest;
  std::string data;
  std::string head;
  std::string epoch;
  std::string leader;
};

// Room for a batch of writes, which etcd makes at one revision, to have one each.
inline constexpr Revision kRevisionsPerEtcdRevision = 32;

// A store's revisions go on from `first`, in step with etcd's. Entries that were brought from another store
// are no newer than that, and carry their revision in front of their value. Those of a batch carry how far
// theirs is below that of the whole.
struct EtcdManifest {
  // Throws if it is damaged or of another format.
  [[nodiscard]] static EtcdManifest Parse(const client::EtcdEntry& entry);
  [[nodiscard]] std::string Serialize() const;

  [[nodiscard]] Revision RevisionAt(int64_t etcd_revision) const {
    return first + ((etcd_revision - written_at) * kRevisionsPerEtcdRevision);
  }
  // Of an entry under `data`.
  [[nodiscard]] Entry Decode(const EtcdKeys& keys, client::EtcdEntry entry) const;
  [[nodiscard]] client::EtcdCondition Encode(const EtcdKeys& keys, const Expectation& expected) const;

  std::string federation_uid;
  Revision first = 0;      // Zero while the store is being filled.
  int64_t written_at = 0;  // etcd's revision of the manifest itself.
};

// A revision above zero is the entry's own. Any other is added to that of its transaction.
[[nodiscard]] client::EtcdWrite EncodeEntry(const EtcdKeys& keys, const std::string& key,
                                            const std::optional<std::string>& value, Revision revision = 0);

// The whole store as of one moment.
struct EtcdSnapshot {
  EtcdManifest manifest;
  int64_t etcd_revision = 0;
  int64_t head = 0;  // These two are etcd's revisions of those keys.
  int64_t epoch = 0;
};
// Passes on every entry. Throws std::runtime_error unless the prefix holds this federation, whole.
base::Task<EtcdSnapshot> ReadSnapshot(client::Etcd& etcd, EtcdKeys keys, std::string federation_uid,
                                      std::function<void(Entry)> load);

// Throws unless the manifest is this federation's.
void RequireOwner(const EtcdManifest& manifest, const EtcdKeys& keys, std::string_view federation_uid);

}  // namespace kubefed::store
