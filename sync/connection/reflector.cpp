#include "sync/connection/reflector.h"

#include "federation/client/call.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"
#include "federation/client/watch.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

Reflector::Reflector(client::Transport& transport, base::Clock& clock, Handler& handler, Source source)
    : transport_(transport),
      clock_(clock),
      handler_(handler),
      source_(std::move(source)),
      since_(clock.Now()),
      retry_now_(clock) {
  running_.Spawn(Run());
}

base::Task<> Reflector::Run() {
  for (;;) {
    try {
      // It returns when the watch has expired, which is no failure.
      for (;;) co_await ListThenWatch();
    } catch (const api::StatusError& error) {
      failure_ = error.status;
    }
    // The list outlasted its continue token, which says nothing against the member.
    if (failure_.code == 410 && ++failures_ < 3) continue;
    if (state_ == ReflectorState::kLive && clock_.Now() - since_ > 5s) failures_ = 0;
    bool unserved = false;
    if (failure_.code == 404) {
      const std::string tried = source_.api_version;
      unserved = co_await IsUnserved();
      if (source_.api_version != tried) continue;
    }
    if (unserved && state_ != ReflectorState::kUnserved) handler_.StartListing(*this)->Commit();
    ++failures_;
    Enter(unserved ? ReflectorState::kUnserved : ReflectorState::kFailing);
    idle_ = unserved && !handler_.AwaitsKind(*this);
    const base::Duration asked = std::chrono::seconds(std::min(failure_.retry_after_seconds, 60));
    co_await retry_now_.WaitFor(idle_ ? clock_.Jitter(10min)
                                      : asked + clock_.Backoff(std::max(failures_, 1), 200ms, 15s));
  }
}

base::Task<> Reflector::ListThenWatch() {
  const api::Key& key = source_.collection;
  client::Watch watch{
      .target = client::WithQuery(client::PathOf(source_.api_version, {key.resource, key.ns}),
                                  {{"labelSelector", source_.label_selector},
                                   {"fieldSelector", key.name.empty() ? "" : "metadata.name=" + key.name}}),
      .metadata_only = source_.metadata_only,
      .on_alive =
          [this] {
            SetInterrupted(false);
            Enter(ReflectorState::kLive);
          },
      .on_cut = [this] { SetInterrupted(true); },
      .on_event = [this](const api::Json& object,
                         bool deleted) { handler_.Changed(*this, object, deleted); }};
  std::unique_ptr<Listing> listing = handler_.StartListing(*this);
  const auto add = [&](const api::Json& object) {
    listing->Add(object);
    return true;
  };
  const std::string_view accept = source_.metadata_only ? client::kAcceptMetadataList : "application/json";
  std::string version = co_await client::List(transport_, watch.target, accept, add);
  listing->Commit();
  listing.reset();
  co_await client::Follow(transport_, clock_, std::move(watch), std::move(version));
}

// The member may keep the objects under another version. Discovery that fails proves nothing.
base::Task<bool> Reflector::IsUnserved() {
  try {
    const std::string version = co_await client::DiscoverVersionOf(transport_, source_.collection.resource);
    if (version.empty()) co_return true;
    source_.api_version = version;
  } catch (const api::StatusError& error) {
    failure_ = error.status;
  }
  co_return false;
}

void Reflector::Enter(ReflectorState state) {
  // The first few failures are each reported, since KeepsFailing changes with their number.
  if (state == state_ && (state != ReflectorState::kFailing || failures_ > kLastingFailures)) return;
  if (std::exchange(state_, state) != state) since_ = clock_.Now();
  handler_.StateChanged(*this);
}

void Reflector::SetInterrupted(bool interrupted) {
  if (std::exchange(interrupted_, interrupted) != interrupted) handler_.InterruptionChanged(*this);
}

api::Key KeyOf(std::string resource, const api::Json& object) {
  return {.resource = std::move(resource),
          .ns = std::string(api::StringAt(object, {"metadata", "namespace"})),
          .name = std::string(api::StringAt(object, {"metadata", "name"}))};
}

bool IsOlder(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

}  // namespace kubefed::sync
