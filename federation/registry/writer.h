#pragma once

#include <functional>
#include <string>
#include <vector>

#include "federation/base/scheduler.h"
#include "federation/registry/access.h"
#include "federation/registry/catalog.h"
#include "federation/registry/deletion.h"
#include "federation/registry/encoding.h"
#include "federation/registry/kind_table.h"
#include "federation/registry/write.h"

namespace kubefed::registry {

struct Outcome {
  api::ObjectPtr object;  // If it was removed, as it last was.
  bool created = false;
  bool removed = false;
  std::vector<std::string> warnings;
};

// Turns each kind of write into one transaction on one object, and tries again if it lost a race.
// All of them throw StatusError.
class Writer {
 public:
  Writer(store::Store& store, base::Scheduler& scheduler, const Catalog& catalog, const KindTable& kinds,
         const Access& access)
      : store_(store), scheduler_(scheduler), catalog_(catalog), kinds_(kinds), access_(access) {}

  [[nodiscard]] Subscription Admit(Admission admission) { return admissions_.Add(std::move(admission)); }
  [[nodiscard]] Subscription AdmitDeletions(DeletionAdmission admission) {
    return deletion_admissions_.Add(std::move(admission));
  }

  // The caller has checked that the user may use the request's verb.
  base::Task<Outcome> Put(Write write);
  base::Task<Outcome> Delete(Deletion deletion);
  // Deletes each of these very objects, unless it is gone already. `options.key` is not used. One
  // that is refused does not stop the others: the first refusal is thrown at the end.
  base::Task<> DeleteAll(std::vector<api::ObjectPtr> objects, Deletion options);
  // As Registry::Edit.
  base::Task<> Edit(api::Key key, std::function<void(api::Json&)> edit);

 private:
  // What an object is to become. With a null `object`, nothing is written.
  struct Draft {
    api::Json object;
    bool unchanged = false;
    bool assume_namespace = false;
    bool never_sent = false;
    size_t max_bytes = kMaxObjectBytes;
    std::vector<std::string> warnings;
  };
  using Drafter = std::function<Draft(const api::ObjectPtr& current)>;
  struct Plan {
    Outcome outcome;
    std::string value;
    store::Transaction transaction;
  };

  base::Task<Outcome> Commit(api::Key key, bool dry_run, Drafter drafter);
  [[nodiscard]] Plan MakePlan(const api::Key& key, const Drafter& drafter) const;
  [[nodiscard]] Draft DraftWrite(const Write& write, const api::ObjectPtr& current) const;
  // The Namespace and the definition that a new object goes into. Throws unless they take new objects.
  [[nodiscard]] std::vector<api::ObjectPtr> OpenContainers(const api::Key& key) const;
  [[nodiscard]] std::string GenerateName(api::Key key, std::string_view prefix) const;
  [[nodiscard]] std::string Now() const { return base::FormatTime(scheduler_.Today()); }

  store::Store& store_;
  base::Scheduler& scheduler_;
  const Catalog& catalog_;
  const KindTable& kinds_;
  const Access& access_;
  Subscribers<const Proposal&> admissions_;
  Subscribers<const api::Object&, std::string_view> deletion_admissions_;
};

}  // namespace kubefed::registry
