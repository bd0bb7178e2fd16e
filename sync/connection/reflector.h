#pragma once

#include "federation/api/schema/object.h"
#include "federation/base/clock.h"
#include "federation/client/transport.h"

namespace kubefed::sync {

enum class ReflectorState {
  kStarting,
  // Listed whole, and watched since.
  kLive,
  // The member has no such kind, and so no such objects.
  kUnserved,
  kFailing,
};

// Lists and then watches one collection in a member, as client-go's reflector does. It resumes a cut watch,
// lists again after a 410, and waits for a kind that is not served.
class Reflector {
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
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual std::unique_ptr<Listing> StartListing(const Reflector& reflector) = 0;
    virtual void Changed(const Reflector& reflector, const api::Json& object, bool deleted) = 0;
    virtual void StateChanged(const Reflector& reflector) = 0;
    // The watch was cut and is being resumed, or has been.
    virtual void InterruptionChanged(const Reflector& /*reflector*/) {}
    // Whether anything waits for a kind that the member does not serve.
    [[nodiscard]] virtual bool AwaitsKind(const Reflector& /*reflector*/) const { return true; }
  };

  Reflector(client::Transport& transport, base::Clock& clock, Handler& handler, Source source);

  // The kind may be about to appear: try again now, and soon after.
  void RetryNow() {
    failures_ = 0;
    retry_now_.Notify();
  }
  // Something has begun to wait for the kind.
  void WakeIfIdle() {
    if (std::exchange(idle_, false)) RetryNow();
  }

  [[nodiscard]] const api::Key& Collection() const { return source_.collection; }
  [[nodiscard]] const std::string& ApiVersion() const { return source_.api_version; }
  [[nodiscard]] ReflectorState State() const { return state_; }
  // Live, and not between a cut and its resumption, when events come late.
  [[nodiscard]] bool IsCurrent() const { return state_ == ReflectorState::kLive && !interrupted_; }
  // It has failed several times in a row, so this is more than a kind that is just coming or going.
  [[nodiscard]] bool KeepsFailing() const {
    return state_ == ReflectorState::kFailing && failures_ >= kLastingFailures;
  }
  [[nodiscard]] base::Instant Since() const { return since_; }
  [[nodiscard]] const api::Status& Failure() const { return failure_; }

 private:
  static constexpr int kLastingFailures = 4;

  base::Task<> Run();
  base::Task<> ListThenWatch();
  base::Task<bool> IsUnserved();
  void Enter(ReflectorState state);
  void SetInterrupted(bool interrupted);

  client::Transport& transport_;
  base::Clock& clock_;
  Handler& handler_;
  Source source_;
  ReflectorState state_ = ReflectorState::kStarting;
  base::Instant since_;
  api::Status failure_;
  int failures_ = 0;
  bool interrupted_ = false;
  // The kind is not served, and nothing waits for it.
  bool idle_ = false;
  base::Signal retry_now_;
  base::TaskGroup running_;
};

[[nodiscard]] api::Key KeyOf(std::string resource, const api::Json& object);

// Whether resourceVersion `a` is from before `b`, in one cluster and for one kind.
[[nodiscard]] bool IsOlder(std::string_view a, std::string_view b);

}  // namespace kubefed::sync
