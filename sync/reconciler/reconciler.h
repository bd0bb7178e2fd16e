#pragma once

#include "sync/reconciler/copy_client.h"

namespace kubefed::sync {

// One pass over one copy: asks Decide for the next step, and carries it out. It never sleeps or retries.
class Reconciler {
 public:
  // The member is known to serve the kind in `served_version`.
  Reconciler(const ReconcileContext& context, Copy& copy, std::string served_version)
      : client_(context, copy, std::move(served_version)) {}

  base::Task<ReconcileResult> Run();

  // These hold also after Run has thrown.
  [[nodiscard]] const CopyClient& Client() const { return client_; }
  [[nodiscard]] Action Decided() const { return decided_; }
  // Why a Namespace or definition is left to the member, and not deleted.
  [[nodiscard]] const std::optional<std::string>& MustStay() const { return must_stay_; }

 private:
  // Whether the action depends on more of the member's object than the cache keeps.
  [[nodiscard]] bool NeedsRead(Action action) const;

  CopyClient client_;
  Action decided_ = Action::kNone;
  std::optional<std::string> must_stay_;
};

}  // namespace kubefed::sync
