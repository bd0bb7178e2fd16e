#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/base/clock.h"
#include "federation/registry/change.h"
#include "federation/registry/subscribers.h"
#include "federation/store/store.h"

namespace kubefed::registry {

class Authorizer;
class ObjectCache;
class ChangeLog;
class KindTable;
class Writer;

// Every object of the hub, in memory, and what writing one means.
class Registry {
 public:
  Registry(store::Store& store, base::Clock& clock);
  ~Registry();

  // Loads the store, and makes the system namespaces and built-in roles that it lacks.
  base::Task<> Open();
  // The same in two steps, for replicas, of which only the leader may collect: that is, empty deleted
  // Namespaces and definitions, and drop old Events. It goes on for as long as the result lives.
  base::Task<> Load();
  [[nodiscard]] std::shared_ptr<void> Collect();

  [[nodiscard]] api::KindPtr FindKind(std::string_view api_version, std::string_view resource) const;
  [[nodiscard]] api::ObjectPtr Find(const api::Key& key) const;
  [[nodiscard]] std::vector<api::ObjectPtr> All() const;
  [[nodiscard]] std::vector<Tombstone> Tombstones() const;

  // The observer runs after each commit, in order, when Find already shows it.
  [[nodiscard]] Subscription Observe(std::function<void(const Change&)> observer);
  [[nodiscard]] Subscription Admit(Admission admission);
  [[nodiscard]] Subscription AdmitDeletions(DeletionAdmission admission);

  // Edit, Delete, Forget and SetRecord fail on a replica that does not lead.

  // The hub's own write, past RBAC and admission, with status writable. `edit` gets the object, or null
  // if there is none, and runs again after a conflict. What it leaves unchanged is not written. Taking
  // the last finalizer off a deleted object removes it.
  base::Task<> Edit(api::Key key, std::function<void(api::Json&)> edit);
  // For objects that were never sent, and so need no tombstone. Those that are gone, or have been made again,
  // are passed over.
  base::Task<> Delete(std::vector<api::ObjectPtr> objects);
  base::Task<> Forget(std::vector<Tombstone> tombstones);

  // For a replica that takes over, whose predecessor may have creates on their way.
  void KeepTombstonesUntil(base::Instant end) { tombstones_kept_until_ = end; }
  [[nodiscard]] base::Instant TombstonesKeptUntil() const { return tombstones_kept_until_; }

  // Small durable values that the API does not serve.
  [[nodiscard]] std::optional<std::string> Record(std::string_view name) const;
  base::Task<> SetRecord(std::string name, std::optional<std::string> value);
  [[nodiscard]] Subscription ObserveRecords(std::function<void(std::string_view name)> observer);

  // The parts that the server works with.
  [[nodiscard]] const ObjectCache& Objects() const;
  [[nodiscard]] const Authorizer& Rights() const;
  [[nodiscard]] ChangeLog& Changes();
  [[nodiscard]] KindTable& Kinds();
  [[nodiscard]] Writer& Writes();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  base::Instant tombstones_kept_until_;
};

}  // namespace kubefed::registry
