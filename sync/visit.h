#pragma once

#include "federation/api/field_set.h"
#include "federation/base/scheduler.h"
#include "federation/client/contents.h"
#include "sync/autoscaler_cache.h"
#include "sync/ledger.h"

namespace kubefed::sync {

// How a pass over one copy ended. A refusal by the member is thrown instead, as api::StatusError.
struct Outcome {
  enum class Then {
    // Nothing more until something changes.
    kRest,
    // What it waits for may come with no event, so look again, ever more slowly.
    kPoll,
    kRetryAt,
  };
  Then then = Then::kRest;
  std::optional<Problem> problem;
  base::Instant at;
  // Another copy, about which the pass found the ledger to be wrong.
  EntryPtr doubted;
  // The member's object of this name lacks our label, so only a watch of its own shows when that changes.
  bool name_is_taken = false;
  // The pass had to search a whole Namespace, which takes dozens of requests.
  bool was_costly = false;
};

// One pass over one copy: the requests that carry out Decide. It never sleeps or retries.
class Visit {
 public:
  struct Context {
    const Federation& federation;
    const api::Cluster& cluster;
    const Catalog& catalog;
    Renderer& renderer;
    Ledger& ledger;
    client::Transport& transport;
    const base::Scheduler& scheduler;
    // Null for a single pass, which then asks the member.
    AutoscalerCache* autoscalers = nullptr;
  };

  // The member is known to serve the kind in `served_version`.
  Visit(const Context& context, Copy& copy, std::string served_version)
      : context_(context), copy_(copy), entry_(*copy.entry), served_version_(std::move(served_version)) {}

  base::Task<Outcome> Run();

  [[nodiscard]] bool Wrote() const { return wrote_; }
  [[nodiscard]] Action Decided() const { return decided_; }
  [[nodiscard]] const api::Json& Live() const { return live_; }
  // Why a container is released, and not deleted.
  [[nodiscard]] const std::optional<std::string>& MustStay() const { return must_stay_; }
  // A failure's message, fit for any user who may get the object: without details of the connection, or the
  // values of the Secret that the member was sent or holds.
  [[nodiscard]] std::string Redacted(const api::Status& failure) const;

 private:
  // visit.cpp
  // With no edition, unless a copy is wanted.
  [[nodiscard]] Order CurrentOrder() const;
  [[nodiscard]] bool NeedsBody(Action action) const;
  [[nodiscard]] std::string Path(std::string_view api_version) const;
  base::Task<> Look();
  base::Task<api::Json> Apply(std::string body, bool dry_run = false);
  base::Task<Outcome> Send();
  [[nodiscard]] bool RepeatsLastWrite() const;
  [[nodiscard]] std::optional<Outcome> YieldToRival(std::string_view rivals);
  [[nodiscard]] Outcome Accept(const api::Json& held, api::Json config = nullptr);
  [[nodiscard]] Outcome UseMembersNamespace();
  [[nodiscard]] Outcome Conflict() const;
  [[nodiscard]] Outcome Stray() const;

  // visit_merge.cpp
  base::Task<Outcome> Merge(Action action);
  base::Task<> KeepAutoscaledReplicas(const api::Kind& kind, api::Json& config);
  base::Task<bool> IsAsDeclared(const api::Kind& kind, const api::Json& config);
  base::Task<bool> TakeDisplacers(const api::Kind& kind, const api::Json& config);
  base::Task<> Take(api::FieldSet fields);
  [[nodiscard]] std::string Guarded(api::Json config) const;

  // visit_remove.cpp
  base::Task<Outcome> Remove(Action action);
  base::Task<Outcome> AwaitContents(const Entry& within);
  base::Task<client::Contents> SearchContainer(EntryPtr& managed);

  const Context& context_;
  Copy& copy_;
  Entry& entry_;
  std::string served_version_;
  // Both are fixed when the pass begins, as the hub may move on.
  Order order_;
  std::string api_version_;
  // The member's object, if it was read and is there.
  api::Json live_;
  // The last body sent, if it is a Secret.
  std::string secret_sent_;
  Action decided_ = Action::kNone;
  std::optional<std::string> must_stay_;
  bool wrote_ = false;
};

}  // namespace kubefed::sync
