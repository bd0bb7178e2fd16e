#include "federation/store/etcd/etcd_mirror.h"

#include "federation/base/log.h"

namespace kubefed::store {
namespace {

using namespace std::chrono_literals;

// A node that is silent this long is left for the next.
constexpr base::Duration kNodeTimeout = 1s;
// Long enough for etcd to elect a leader of its own.
constexpr base::Duration kProbeTimeout = 4s;
constexpr base::Duration kProbePeriod = 1s;
constexpr base::Duration kRetryDelay = 100ms;

api::StatusError Unavailable(std::string why) {
  return api::StatusError({.code = 503, .reason = "ServiceUnavailable", .message = std::move(why)});
}

// Of the one key that was asked for. Zero if it is absent.
int64_t RevisionIn(const client::EtcdPage& page) {
  return page.entries.empty() ? 0 : page.entries.front().revision;
}

base::Task<> FailAfter(base::Clock& clock, base::Duration delay, std::function<void(bool)> end) {
  co_await clock.Sleep(delay);
  end(false);
}

}  // namespace

EtcdMirror::EtcdMirror(client::Etcd& etcd, base::Clock& clock, EtcdKeys keys, EtcdSnapshot start,
                       Watcher watcher, std::function<void(const std::string&, Revision)> on_head)
    : etcd_(etcd),
      clock_(clock),
      keys_(std::move(keys)),
      manifest_(std::move(start.manifest)),
      watcher_(std::move(watcher)),
      on_head_(std::move(on_head)),
      seen_(start.etcd_revision),
      head_(start.head),
      epoch_(start.epoch),
      probe_wanted_(clock),
      on_lost_(clock) {
  following_ = Follow();
  probing_ = KeepProbing();
}

base::Task<bool> EtcdMirror::Reach(int64_t revision, base::Duration timeout) {
  if (seen_ >= revision) co_return true;
  base::Completion<bool> ended;
  reaching_.emplace(revision, ended.Callback());
  const base::Task<> timer = FailAfter(clock_, timeout, ended.Callback());
  const bool reached = co_await ended;
  // Leaves the stack of the timer or of the watch, either of which the caller may destroy.
  co_await clock_.Sleep(base::Duration::zero());
  co_return reached;
}

base::Task<> EtcdMirror::CatchUp() {
  RequireAvailable();
  base::Completion<> probed;
  catching_up_.push_back(probed.Callback());
  probe_wanted_.Notify();
  co_await probed;
  RequireAvailable();
}

base::Task<std::string> EtcdMirror::Lost() {
  co_await on_lost_.Wait();
  co_return lost_;
}

void EtcdMirror::RequireAvailable() const {
  if (!lost_.empty()) throw Unavailable(lost_);
  if (!outage_.empty()) throw Unavailable(outage_);
}

void EtcdMirror::GiveUp(std::string why) {
  if (lost_.empty()) lost_ = std::move(why);
  on_lost_.Notify();
}

base::Task<> EtcdMirror::Follow() {
  while (lost_.empty()) {
    try {
      co_await WatchOnce();
    } catch (const api::StatusError& error) {
      if (error.status.code == 410) GiveUp("etcd has compacted changes that this replica has not seen");
      if (error.status.code != 503) GiveUp(error.what());
    } catch (const std::exception& error) {
      GiveUp(error.what());
    }
    co_await clock_.Sleep(clock_.Jitter(kRetryDelay));
  }
}

base::Task<> EtcdMirror::WatchOnce() {
  // If nothing of ours has changed, it does no harm that others have written and compacted since.
  const client::EtcdPage head = co_await ReadHead();
  const client::EtcdRange range = {.key = keys_.epoch, .revision = head.revision};
  const client::EtcdPage epoch = co_await etcd_.Range(range, kNodeTimeout);
  if (RevisionIn(head) == head_ && RevisionIn(epoch) == epoch_) seen_ = head.revision;
  // Not from the next revision: etcd 3.4 leaves out a delete at the very one that it has compacted to.
  const std::function<void(std::vector<client::EtcdEntry>)> take = std::bind_front(&EtcdMirror::Take, this);
  co_await etcd_.Watch(keys_.prefix, seen_, take);
}

void EtcdMirror::Take(std::vector<client::EtcdEntry> events) {
  const int64_t seen_before = seen_;
  for (client::EtcdEntry& event : events) {
    if (event.revision <= seen_before) continue;
    bytes_seen_ += event.key.size() + (event.value ? event.value->size() : 0);
    if (event.key == keys_.manifest)
      throw std::runtime_error("the federation in etcd was removed or replaced");
    if (event.key.starts_with(keys_.data)) {
      gathered_.push_back(manifest_.Decode(keys_, std::move(event)));
    } else if (event.key == keys_.epoch) {
      seen_ = epoch_ = event.revision;
    } else if (event.key == keys_.head) {
      seen_ = head_ = event.revision;
      Publish(manifest_.RevisionAt(head_));
      on_head_(event.value.value_or(""), manifest_.RevisionAt(head_));
    }
  }
  if (!gathered_.empty()) throw std::runtime_error("another program wrote to " + keys_.data + " in etcd");
  while (!reaching_.empty() && reaching_.begin()->first <= seen_)
    reaching_.extract(reaching_.begin()).mapped()(true);
}

void EtcdMirror::Publish(Revision revision) {
  std::vector<Entry> last;
  for (Entry& entry : std::exchange(gathered_, {})) {
    if (entry.revision == revision) {
      last.push_back(std::move(entry));
      continue;
    }
    // An earlier write of a batch.
    const Revision own = entry.revision;
    std::vector<Entry> alone;
    alone.push_back(std::move(entry));
    watcher_(own, std::move(alone));
  }
  watcher_(revision, std::move(last));
}

// One look at etcd serves all who asked before it began. With nobody asking, it finds out about outages.
base::Task<> EtcdMirror::KeepProbing() {
  for (;;) {
    const base::Duration rest = outage_.empty() ? kProbePeriod : kRetryDelay;
    co_await probe_wanted_.WaitFor(rest);
    std::vector<std::function<void()>> served = std::exchange(catching_up_, {});
    try {
      co_await Probe();
      if (!std::exchange(outage_, {}).empty()) base::LogInfo("etcd is available again");
    } catch (const api::StatusError& error) {
      if (std::exchange(outage_, error.what()).empty()) base::LogError("{}", outage_);
      std::ranges::move(std::exchange(catching_up_, {}), std::back_inserter(served));
    }
    for (const auto& wake : served) wake();
  }
}

base::Task<> EtcdMirror::Probe() {
  const int64_t head_before = head_;
  const client::EtcdPage page = co_await ReadHead();
  const int64_t head = RevisionIn(page);
  if (head < head_before) co_return GiveUp("etcd has lost writes, or the federation was removed from it");
  const bool reached = co_await Reach(head, kProbeTimeout);
  if (reached) co_return;
  // Its connection may have died in silence.
  following_ = Follow();
  throw Unavailable("this replica has fallen behind etcd");
}

base::Task<client::EtcdPage> EtcdMirror::ReadHead() {
  const client::EtcdRange range = {.key = keys_.head};
  for (const base::Instant deadline = clock_.Now() + kProbeTimeout;;) {
    try {
      co_return co_await etcd_.Range(range, kNodeTimeout);
    } catch (const api::StatusError&) {
      if (clock_.Now() + kNodeTimeout >= deadline) throw;
    }
    co_await clock_.Sleep(kRetryDelay);
  }
}

// Every replica does it, so it goes on whoever leads.
base::Task<> EtcdMirror::KeepCompacting(EtcdHistory kept) {
  for (int64_t compacted = 0;;) {
    const int64_t mark = head_;
    const base::Instant due = clock_.Now() + kept.age;
    bytes_seen_ = 0;
    while (clock_.Now() < due && bytes_seen_ < kept.bytes) co_await clock_.Sleep(kProbePeriod);
    try {
      if (mark != compacted) co_await etcd_.Compact(mark);
      compacted = mark;
    } catch (const api::StatusError& error) {
      base::LogWarning("cannot compact etcd's history yet: {}", error.what());
    }
  }
}

}  // namespace kubefed::store
