#pragma once

#include <functional>
#include <string>
#include <vector>

#include "federation/base/clock.h"
#include "federation/registry/authorizer.h"
#include "federation/registry/encoding.h"
#include "federation/registry/kind_table.h"
#include "federation/registry/object_cache.h"
#include "federation/registry/rules/deletion.h"
#include "federation/registry/rules/write.h"

namespace kubefed::registry {

struct WriteResult {
  api::ObjectPtr object;  // If it was removed, as it last was.
  bool created = false;
  bool removed = false;
  std::vector<std::string> warnings;
};

// Turns each kind of write into one transaction on one object, and tries again if it lost a race.
// All of them throw StatusError.
class Writer {
 public:
  Writer(store::Store& store, base::Clock& clock, const ObjectCache& cache, const KindTable& kinds,
         const Authorizer& authorizer)
      : store_(store), clock_(clock), cache_(cache), kinds_(kinds), authorizer_(authorizer) {}

  [[nodiscard]] Subscription Admit(Admission admission) { return admissions_.Add(std::move(admission)); }
  [[nodiscard]] Subscription AdmitDeletions(DeletionAdmission admission) {
    return deletion_admissions_.Add(std::move(admission));
  }

  // The caller has checked that the user may use the request's verb.
  base::Task<WriteResult> Put(Write write);
  base::Task<WriteResult> Delete(Deletion deletion);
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
  struct PendingWrite {
    WriteResult outcome;
    std::string value;
    store::Transaction transaction;
  };

  base::Task<WriteResult> Commit(api::Key key, bool dry_run, Drafter drafter);
  [[nodiscard]] PendingWrite MakePlan(const api::Key& key, const Drafter& drafter) const;
  [[nodiscard]] Draft DraftWrite(const Write& write, const api::ObjectPtr& current) const;
  // The Namespace and the definition that a new object goes into. Throws unless they take new objects.
  [[nodiscard]] std::vector<api::ObjectPtr> OpenContainers(const api::Key& key) const;
  [[nodiscard]] std::string GenerateName(api::Key key, std::string_view prefix) const;
  [[nodiscard]] std::string Now() const { return base::FormatTime(clock_.Today()); }

  store::Store& store_;
  base::Clock& clock_;
  const ObjectCache& cache_;
  const KindTable& kinds_;
  const Authorizer& authorizer_;
  Subscribers<const Proposal&> admissions_;
  Subscribers<const api::Object&, std::string_view> deletion_admissions_;
};

}  // namespace kubefed::registry
