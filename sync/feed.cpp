#include "sync/feed.h"

#include "federation/client/call.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"
#include "federation/client/watch.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

Feed::Feed(client::Transport& transport, base::Scheduler& scheduler, Sink& sink, Source source)
    : transport_(transport),
      scheduler_(scheduler),
      sink_(sink),
      source_(std::move(source)),
      since_(scheduler.Now()),
      nudged_(scheduler) {
  running_.Spawn(Run());
}

base::Task<> Feed::Run() {
  for (;;) {
    try {
      // It returns when the watch has expired, which is no failure.
      for (;;) co_await ListThenWatch();
    } catch (const api::StatusError& error) {
      failure_ = error.status;
    }
    // The list outlasted its continue token, which says nothing against the member.
    if (failure_.code == 410 && ++failures_ < 3) continue;
    if (state_ == FeedState::kLive && scheduler_.Now() - since_ > 5s) failures_ = 0;
    bool unserved = false;
    if (failure_.code == 404) {
      const std::string tried = source_.api_version;
      unserved = co_await IsUnserved();
      if (source_.api_version != tried) continue;
    }
    if (unserved && state_ != FeedState::kUnserved) sink_.StartListing(*this)->Commit();
    ++failures_;
    Enter(unserved ? FeedState::kUnserved : FeedState::kFailing);
    idle_ = unserved && !sink_.AwaitsKind(*this);
    const base::Duration asked = std::chrono::seconds(std::min(failure_.retry_after_seconds, 60));
    co_await nudged_.WaitFor(idle_ ? scheduler_.Jitter(10min)
                                   : asked + scheduler_.Backoff(std::max(failures_, 1), 200ms, 15s));
  }
}

base::Task<> Feed::ListThenWatch() {
  const api::Key& key = source_.collection;
  client::Watch watch{
      .target = client::WithQuery(client::PathOf(source_.api_version, {key.resource, key.ns}),
                                  {{"labelSelector", source_.label_selector},
                                   {"fieldSelector", key.name.empty() ? "" : "metadata.name=" + key.name}}),
      .metadata_only = source_.metadata_only,
      .on_alive =
          [this] {
            SetInterrupted(false);
            Enter(FeedState::kLive);
          },
      .on_cut = [this] { SetInterrupted(true); },
      .on_event = [this](const api::Json& object, bool deleted) { sink_.Changed(*this, object, deleted); }};
  std::unique_ptr<Listing> listing = sink_.StartListing(*this);
  const auto add = [&](const api::Json& object) {
    listing->Add(object);
    return true;
  };
  const std::string_view accept = source_.metadata_only ? client::kAcceptMetadataList : "application/json";
  std::string version = co_await client::List(transport_, watch.target, accept, add);
  listing->Commit();
  listing.reset();
  co_await client::Follow(transport_, scheduler_, std::move(watch), std::move(version));
}

// The member may keep the objects under another version. Discovery that fails proves nothing.
base::Task<bool> Feed::IsUnserved() {
  try {
    const std::string version = co_await client::DiscoverVersionOf(transport_, source_.collection.resource);
    if (version.empty()) co_return true;
    source_.api_version = version;
  } catch (const api::StatusError& error) {
    failure_ = error.status;
  }
  co_return false;
}

void Feed::Enter(FeedState state) {
  // The first few failures are each news, since some trouble counts only once it has lasted.
  if (state == state_ && (state != FeedState::kFailing || failures_ > kLastingFailures)) return;
  if (std::exchange(state_, state) != state) since_ = scheduler_.Now();
  sink_.StateChanged(*this);
}

void Feed::SetInterrupted(bool interrupted) {
  if (std::exchange(interrupted_, interrupted) != interrupted) sink_.InterruptionChanged(*this);
}

}  // namespace kubefed::sync
