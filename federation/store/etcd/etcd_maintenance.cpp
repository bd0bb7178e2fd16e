#include "federation/store/etcd/etcd_maintenance.h"

#include <fmt/core.h>

#include "federation/store/database.h"
#include "federation/store/maintenance.h"

namespace kubefed::store {
namespace {

// Below etcd's 1.5 MiB for a request. A larger entry goes alone.
constexpr size_t kBatchBytes = size_t{1} << 20U;
constexpr size_t kMaxEntryBytes = size_t{1535} * 1024;

base::Task<std::optional<client::EtcdEntry>> Find(client::Etcd& etcd, std::string key) {
  const client::EtcdRange range = {.key = std::move(key)};
  client::EtcdPage page = co_await etcd.Range(range);
  if (page.entries.empty()) co_return std::nullopt;
  co_return std::move(page.entries.front());
}

// etcd's revision of the manifest, or zero if there is none.
base::Task<int64_t> FindManifest(const EtcdPlace& place) {
  const std::optional<client::EtcdEntry> entry = co_await Find(place.etcd, place.keys.manifest);
  if (!entry) co_return 0;
  RequireOwner(EtcdManifest::Parse(*entry), place.keys, place.federation_uid);
  co_return entry->revision;
}

// Returns the revision of the write.
base::Task<int64_t> WriteIf(const EtcdPlace& place, client::EtcdCondition condition,
                            std::vector<client::EtcdWrite> writes) {
  client::EtcdTransaction transaction = {.conditions = {std::move(condition)}, .writes = std::move(writes)};
  const client::EtcdOutcome outcome = co_await place.etcd.Commit(std::move(transaction));
  if (!outcome.succeeded)
    throw std::runtime_error(fmt::format("another kubefed is changing {} in etcd", place.keys.prefix));
  co_return outcome.revision;
}

// Writes only if the manifest is still at that revision.
base::Task<int64_t> Write(const EtcdPlace& place, int64_t manifest, std::vector<client::EtcdWrite> writes) {
  return WriteIf(place, {place.keys.manifest, manifest}, std::move(writes));
}

// Entries that keep their revisions, in as few requests as etcd allows.
struct Batches {
  void Add(const EtcdKeys& keys, const Entry& entry) {
    const size_t size = keys.data.size() + entry.key.size() + entry.value->size();
    if (size > kMaxEntryBytes)
      throw std::runtime_error(
          fmt::format("{} takes {} bytes, which is more than etcd accepts", entry.key, size));
    if (all.empty() || all.back().size() == client::Etcd::kMaxOperations || last_bytes + size > kBatchBytes) {
      all.emplace_back();
      last_bytes = 0;
    }
    last_bytes += size;
    all.back().push_back(EncodeEntry(keys, entry.key, entry.value, entry.revision));
  }

  std::vector<std::vector<client::EtcdWrite>> all;
  size_t last_bytes = 0;
};

client::EtcdWrite Manifest(const EtcdPlace& place, Revision first) {
  return {place.keys.manifest, EtcdManifest{place.federation_uid, first}.Serialize()};
}

std::vector<client::EtcdWrite> Beginning(const EtcdPlace& place, Revision first) {
  return {Manifest(place, first), {place.keys.epoch, ""}, {place.keys.head, ""}};
}

// The manifest comes first, so that a replica that is watching stops before it takes the rest for deletes.
std::vector<client::EtcdWrite> Clearing(const EtcdKeys& keys, client::EtcdWrite manifest) {
  return {std::move(manifest),
          {.key = keys.data, .end = client::PrefixEnd(keys.data)},
          {keys.epoch},
          {keys.head},
          {keys.leader}};
}

}  // namespace

base::Task<bool> HasEtcdStore(EtcdPlace place) {
  const int64_t manifest = co_await FindManifest(place);
  co_return manifest != 0;
}

base::Task<> CreateEtcdStore(EtcdPlace place) {
  // Replicas that start together all try.
  client::EtcdTransaction transaction = {.conditions = {{place.keys.manifest}},
                                         .writes = Beginning(place, 1)};
  co_await place.etcd.Commit(std::move(transaction));
  co_await FindManifest(place);
}

base::Task<std::optional<std::string>> FindLeader(EtcdPlace place) {
  const std::optional<client::EtcdEntry> entry = co_await Find(place.etcd, place.keys.leader);
  co_return entry ? entry->value : std::nullopt;
}

base::Task<> RemoveEtcdStore(EtcdPlace place) {
  const int64_t manifest = co_await FindManifest(place);
  const std::vector<client::EtcdWrite> clearing = Clearing(place.keys, {place.keys.manifest});
  if (manifest != 0) co_await Write(place, manifest, clearing);
}

base::Task<Revision> ExportEtcdStore(EtcdPlace place, std::filesystem::path copy) {
  std::vector<Entry> entries;
  const std::function<void(Entry)> load = [&entries](Entry entry) { entries.push_back(std::move(entry)); };
  const EtcdSnapshot snapshot = co_await ReadSnapshot(place.etcd, place.keys, place.federation_uid, load);
  const Revision revision = snapshot.manifest.RevisionAt(snapshot.head);
  CreateStore(copy);
  Database(copy).Fill(entries, revision);
  co_return revision;
}

base::Task<> ImportEtcdStore(EtcdPlace place, std::filesystem::path file) {
  Batches batches;
  const Revision revision = Database(file).Load([&](const Entry& entry) { batches.Add(place.keys, entry); });
  const int64_t old_manifest = co_await FindManifest(place);
  const int64_t manifest = co_await Write(place, old_manifest, Clearing(place.keys, Manifest(place, 0)));
  for (std::vector<client::EtcdWrite>& batch : batches.all) co_await Write(place, manifest, std::move(batch));
  co_await Write(place, manifest, Beginning(place, revision));
}

base::Task<> ReencryptEtcdStore(EtcdPlace place, Keyring keys) {
  Batches batches;
  const std::function<void(Entry)> load = [&](Entry entry) {
    entry.value = keys.Encrypt(entry.key, keys.Decrypt(entry.key, *entry.value));
    batches.Add(place.keys, entry);
  };
  const EtcdSnapshot snapshot = co_await ReadSnapshot(place.etcd, place.keys, place.federation_uid, load);
  batches.all.push_back(Beginning(place, snapshot.manifest.RevisionAt(snapshot.head)));
  // Any replica's write would move the head, and must not be undone.
  const client::EtcdCondition untouched = {place.keys.head, snapshot.head};
  for (std::vector<client::EtcdWrite>& batch : batches.all)
    co_await WriteIf(place, untouched, std::move(batch));
}

}  // namespace kubefed::store
