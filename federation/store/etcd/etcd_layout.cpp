#include "federation/store/etcd/etcd_layout.h"

#include <charconv>

#include <fmt/core.h>

namespace kubefed::store {
namespace {

constexpr int64_t kFormat = 1;

std::string RevisionMark(Revision revision) { return revision == 0 ? ":" : fmt::format("{}:", revision); }

std::runtime_error Damaged(std::string_view key) {
  return std::runtime_error(fmt::format("etcd's key {} is damaged; restore a backup", key));
}

base::Task<client::EtcdPage> ReadKey(client::Etcd& etcd, const std::string& key, int64_t revision) {
  return etcd.Range({.key = key, .revision = revision});
}

}  // namespace

EtcdManifest EtcdManifest::Parse(const client::EtcdEntry& entry) {
  api::Json json;
  try {
    json = api::ParseJson(entry.value.value_or(""));
  } catch (const api::StatusError&) {
    throw Damaged(entry.key);
  }
  if (api::IntAt(json, {"format"}) != kFormat)
    throw std::runtime_error(
        fmt::format("etcd's key {} is not of format {}, which this kubefed reads", entry.key, kFormat));
  return {.federation_uid = std::string(api::StringAt(json, {"federation"})),
          .first = api::IntAt(json, {"firstRevision"}).value_or(0),
          .written_at = entry.revision};
}

std::string EtcdManifest::Serialize() const {
  return api::Serialize(
      api::JsonObject{{"format", kFormat}, {"federation", federation_uid}, {"firstRevision", first}});
}

Entry EtcdManifest::Decode(const EtcdKeys& keys, client::EtcdEntry entry) const {
  Revision revision = RevisionAt(entry.revision);
  if (entry.value) {
    const size_t colon = entry.value->find(':');
    if (colon == std::string::npos) throw Damaged(entry.key);
    Revision mark = 0;
    std::from_chars(entry.value->data(), entry.value->data() + colon, mark);
    revision = mark > 0 ? mark : revision + mark;
    entry.value->erase(0, colon + 1);
  }
  return {.key = entry.key.substr(keys.data.size()), .value = std::move(entry.value), .revision = revision};
}

client::EtcdCondition EtcdManifest::Encode(const EtcdKeys& keys, const Expectation& expected) const {
  client::EtcdCondition condition = {.key = keys.data + expected.key};
  if (expected.revision > first) {
    condition.revision = written_at + ((expected.revision - first - 1) / kRevisionsPerEtcdRevision) + 1;
  } else if (expected.revision != 0) {
    condition.value_prefix = RevisionMark(expected.revision);
  }
  return condition;
}

client::EtcdWrite EncodeEntry(const EtcdKeys& keys, const std::string& key,
                              const std::optional<std::string>& value, Revision revision) {
  client::EtcdWrite write = {.key = keys.data + key};
  if (value) write.value = RevisionMark(revision) + *value;
  return write;
}

base::Task<EtcdSnapshot> ReadSnapshot(client::Etcd& etcd, EtcdKeys keys, std::string federation_uid,
                                      std::function<void(Entry)> load) {
  const client::EtcdPage manifest = co_await ReadKey(etcd, keys.manifest, 0);
  if (manifest.entries.empty())
    throw std::runtime_error(fmt::format("etcd holds no federation under {}; restore a backup", keys.prefix));
  EtcdSnapshot snapshot = {.manifest = EtcdManifest::Parse(manifest.entries.front()),
                           .etcd_revision = manifest.revision};
  RequireOwner(snapshot.manifest, keys, federation_uid);
  if (snapshot.manifest.first == 0)
    throw std::runtime_error(
        fmt::format("a restore to {} in etcd has not finished; run it again", keys.prefix));

  const client::EtcdPage head = co_await ReadKey(etcd, keys.head, manifest.revision);
  const client::EtcdPage epoch = co_await ReadKey(etcd, keys.epoch, manifest.revision);
  if (head.entries.empty()) throw Damaged(keys.head);
  if (epoch.entries.empty()) throw Damaged(keys.epoch);
  snapshot.head = head.entries.front().revision;
  snapshot.epoch = epoch.entries.front().revision;
  const std::function<void(client::EtcdEntry)> visit = [&](client::EtcdEntry entry) {
    load(snapshot.manifest.Decode(keys, std::move(entry)));
  };
  co_await etcd.Scan(keys.data, visit, manifest.revision);
  co_return snapshot;
}

void RequireOwner(const EtcdManifest& manifest, const EtcdKeys& keys, std::string_view federation_uid) {
  if (manifest.federation_uid != federation_uid)
    throw std::runtime_error(
        fmt::format("etcd holds another federation under {}; choose another --etcd-prefix", keys.prefix));
}

}  // namespace kubefed::store
