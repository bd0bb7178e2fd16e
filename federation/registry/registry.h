#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/kind.h"
#include "federation/api/object.h"
#include "federation/base/scheduler.h"
#include "federation/store/store.h"

namespace kubefed::registry {

// The durable record that an object was deleted, written in the same transaction.
struct Tombstone {
  api::Key key;
  std::string api_version;
  std::string uid;
  bool orphan = false;  // Its copies stay.
};

// One committed change: no `before` for a create, no `after` for a delete.
struct Change {
  api::ObjectPtr before;
  api::ObjectPtr after;
  std::optional<Tombstone> tombstone;
};

// A user's create or update, checked and about to be stored.
struct Proposal {
  const api::Kind& kind;
  const api::Key& key;
  const api::Json* before;  // Null for a create.
  api::Json& after;
  // Whether the caller may use this RBAC verb on this object.
  std::function<bool(std::string_view verb)> may;
};

// Refuses by throwing StatusError. It may run more than once for a write.
using Admission = std::function<void(const Proposal&)>;

// Calls end when the last copy of it goes.
using Subscription = std::shared_ptr<void>;

// Every object of the hub, in memory, and what writing one means.
class Registry {
 public:
  Registry(store::Store& store, base::Scheduler& scheduler);
  ~Registry();

  // Loads the store, and makes the system namespaces and built-in roles that it lacks.
  base::Task<> Open();

  [[nodiscard]] api::KindPtr FindKind(std::string_view api_version, std::string_view resource) const;
  [[nodiscard]] api::ObjectPtr Find(const api::Key& key) const;
  [[nodiscard]] std::vector<api::ObjectPtr> All() const;
  [[nodiscard]] std::vector<Tombstone> Tombstones() const;

  // The observer runs after each commit, in order, when Find already shows it.
  [[nodiscard]] Subscription Observe(std::function<void(const Change&)> observer);
  [[nodiscard]] Subscription Admit(Admission admission);

  // The hub's own write, past RBAC and admission, with status writable. `edit` gets the object, or null
  // if there is none, and runs again after a conflict. What it leaves unchanged is not written. Taking
  // the last finalizer off a deleted object removes it.
  base::Task<> Edit(api::Key key, std::function<void(api::Json&)> edit);
  base::Task<> Forget(std::vector<Tombstone> tombstones);

  // Small durable values that the API does not serve.
  [[nodiscard]] std::optional<std::string> Record(std::string_view name) const;
  base::Task<> SetRecord(std::string name, std::optional<std::string> value);
};

}  // namespace kubefed::registry
