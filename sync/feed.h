#pragma once

#include "federation/api/object.h"
#include "federation/base/scheduler.h"
#include "federation/client/transport.h"

namespace kubefed::sync {

enum class FeedState {
  kStarting,
  // Listed whole, and watched since.
  kLive,
  // The member has no such kind, and so no such objects.
  kUnserved,
  kFailing,
};

// Keeps one collection in a member flowing, through expiry, failure and the kind's absence.
class Feed {
 public:
  struct Source {
    api::Key collection;      // With a name, that one object.
    std::string api_version;  // To try first.
    std::string label_selector;
    bool metadata_only = true;
  };
  // Takes one list. What it has gathered counts only at Commit: half a list must not look like deletions.
  class Listing {
   public:
    virtual ~Listing() = default;
    virtual void Add(const api::Json& object) = 0;
    virtual void Commit() = 0;
  };
  class Sink {
   public:
    virtual ~Sink() = default;
    virtual std::unique_ptr<Listing> StartListing(const Feed& feed) = 0;
    virtual void Changed(const Feed& feed, const api::Json& object, bool deleted) = 0;
    virtual void StateChanged(const Feed& feed) = 0;
    // The watch was cut and is being resumed, or has been.
    virtual void InterruptionChanged(const Feed& /*feed*/) {}
    // Whether anything waits for a kind that the member does not serve.
    [[nodiscard]] virtual bool AwaitsKind(const Feed& /*feed*/) const { return true; }
  };

  Feed(client::Transport& transport, base::Scheduler& scheduler, Sink& sink, Source source);

  // The kind may be about to appear: try again now, and soon after.
  void Nudge() {
    failures_ = 0;
    nudged_.Notify();
  }
  // Something has begun to wait for the kind.
  void WakeIfIdle() {
    if (std::exchange(idle_, false)) Nudge();
  }

  [[nodiscard]] const api::Key& Collection() const { return source_.collection; }
  [[nodiscard]] const std::string& ApiVersion() const { return source_.api_version; }
  [[nodiscard]] FeedState State() const { return state_; }
  // Live, and not between a cut and its resumption, when news is late.
  [[nodiscard]] bool IsCurrent() const { return state_ == FeedState::kLive && !interrupted_; }
  // It has failed several times in a row, so this is more than a kind that is just coming or going.
  [[nodiscard]] bool KeepsFailing() const {
    return state_ == FeedState::kFailing && failures_ >= kLastingFailures;
  }
  [[nodiscard]] base::Instant Since() const { return since_; }
  [[nodiscard]] const api::Status& Failure() const { return failure_; }

 private:
  static constexpr int kLastingFailures = 4;

  base::Task<> Run();
  base::Task<> ListThenWatch();
  base::Task<bool> IsUnserved();
  void Enter(FeedState state);
  void SetInterrupted(bool interrupted);

  client::Transport& transport_;
  base::Scheduler& scheduler_;
  Sink& sink_;
  Source source_;
  FeedState state_ = FeedState::kStarting;
  base::Instant since_;
  api::Status failure_;
  int failures_ = 0;
  bool interrupted_ = false;
  // The kind is not served, and nothing waits for it.
  bool idle_ = false;
  base::Signal nudged_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
