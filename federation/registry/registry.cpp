#include "federation/registry/registry.h"

#include "federation/auth/built_in_roles.h"
#include "federation/registry/change_log.h"
#include "federation/registry/collector.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

// etcd takes at most 128 operations in a transaction.
constexpr size_t kMaxWritesPerTransaction = 100;

base::Task<> EnsureNamespace(Writer& writer, std::string_view name) {
  return writer.Edit({.resource = std::string(api::kNamespaces), .name = std::string(name)},
                     [](api::Json& object) {
                       if (object.is_null())
                         object = api::JsonObject{{"apiVersion", "v1"}, {"kind", "Namespace"}};
                     });
}

// Also brings the rules up to date after an upgrade.
base::Task<> EnsureRole(Writer& writer, std::string_view name, const std::vector<auth::Rule>& rules) {
  return writer.Edit({.resource = std::string(kClusterRoles), .name = std::string(name)},
                     [&rules](api::Json& role) {
                       api::Ensure(role, {"apiVersion"}) = "rbac.authorization.k8s.io/v1";
                       api::Ensure(role, {"kind"}) = "ClusterRole";
                       api::Ensure(role, {"metadata", "annotations", api::kHubOnly}) = "true";
                       api::JsonArray& list = api::Ensure(role, {"rules"}).emplace_array();
                       for (const auth::Rule& rule : rules) list.push_back(auth::RuleToJson(rule));
                     });
}

// Marks the hub's own writes, so that a leader that has been replaced cannot make them.
class LeaderOnlyStore final : public store::Store {
 public:
  explicit LeaderOnlyStore(store::Store& inner) : inner_(inner) {}

  base::Task<api::Revision> Open(std::function<void(store::Entry)> load, store::Watcher watcher) override {
    return inner_.Open(std::move(load), std::move(watcher));
  }
  base::Task<std::optional<api::Revision>> Commit(store::Transaction transaction) override {
    transaction.leader_only = true;
    return inner_.Commit(std::move(transaction));
  }

 private:
  store::Store& inner_;
};

}  // namespace

struct Registry::Parts {
  store::Store& store;
  base::Clock& clock;
  ObjectCache cache;
  KindTable kinds{cache};
  Authorizer authorizer{cache};
  Writer writer{store, clock, cache, kinds, authorizer};
  LeaderOnlyStore own_store{store};
  Writer own_writer{own_store, clock, cache, kinds, authorizer};
  // These start once the cache is open.
  std::optional<ChangeLog> history;
  std::shared_ptr<void> collector;
};

Registry::Registry(store::Store& store, base::Clock& clock) : parts_(new Parts{store, clock}) {}
Registry::~Registry() = default;

base::Task<> Registry::Open() {
  co_await Load();
  parts_->collector = Collect();
}

base::Task<> Registry::Load() {
  co_await parts_->cache.Open(parts_->store);
  parts_->history.emplace(parts_->cache, parts_->clock);
  std::vector<base::Task<>> writes;
  writes.reserve(kSystemNamespaces.size() + auth::BuiltInRoles().size());
  for (const std::string_view name : kSystemNamespaces)
    writes.push_back(EnsureNamespace(parts_->writer, name));
  for (const auto& role : auth::BuiltInRoles())
    writes.push_back(EnsureRole(parts_->writer, role.first, role.second));
  for (base::Task<>& write : writes) co_await write;
}

std::shared_ptr<void> Registry::Collect() {
  return std::make_shared<Collector>(parts_->cache, parts_->own_writer, parts_->clock);
}

api::KindPtr Registry::FindKind(std::string_view api_version, std::string_view resource) const {
  return parts_->kinds.Find(api_version, resource);
}

api::ObjectPtr Registry::Find(const api::Key& key) const { return parts_->cache.Find(key); }

std::vector<api::ObjectPtr> Registry::All() const {
  return {parts_->cache.All().begin(), parts_->cache.All().end()};
}

std::vector<Tombstone> Registry::Tombstones() const { return parts_->cache.Tombstones(); }

Subscription Registry::Observe(std::function<void(const Change&)> observer) {
  return parts_->cache.Observe(std::move(observer));
}

Subscription Registry::Admit(Admission admission) { return parts_->writer.Admit(std::move(admission)); }

Subscription Registry::AdmitDeletions(DeletionAdmission admission) {
  return parts_->writer.AdmitDeletions(std::move(admission));
}

base::Task<> Registry::Edit(api::Key key, std::function<void(api::Json&)> edit) {
  return parts_->own_writer.Edit(std::move(key), std::move(edit));
}

base::Task<> Registry::Delete(std::vector<api::ObjectPtr> objects) {
  return parts_->own_writer.DeleteAll(std::move(objects), {.never_sent = true});
}

base::Task<> Registry::Forget(std::vector<Tombstone> tombstones) {
  while (!tombstones.empty()) {
    store::Transaction transaction;
    for (; !tombstones.empty() && transaction.writes.size() < kMaxWritesPerTransaction; tombstones.pop_back())
      transaction.writes.push_back({.key = StoreKey(tombstones.back())});
    co_await parts_->own_store.Commit(std::move(transaction));
  }
}

std::optional<std::string> Registry::Record(std::string_view name) const {
  return parts_->cache.Record(name);
}

base::Task<> Registry::SetRecord(std::string name, std::optional<std::string> value) {
  store::Transaction transaction;
  transaction.writes.push_back({.key = RecordKey(name), .value = std::move(value)});
  co_await parts_->own_store.Commit(std::move(transaction));
}

Subscription Registry::ObserveRecords(std::function<void(std::string_view)> observer) {
  return parts_->cache.ObserveRecords(std::move(observer));
}

const ObjectCache& Registry::Objects() const { return parts_->cache; }
const Authorizer& Registry::Rights() const { return parts_->authorizer; }
ChangeLog& Registry::Changes() { return *parts_->history; }
KindTable& Registry::Kinds() { return parts_->kinds; }
Writer& Registry::Writes() { return parts_->writer; }

}  // namespace kubefed::registry
