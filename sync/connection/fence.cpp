#include "sync/connection/fence.h"

#include <algorithm>
#include <charconv>

#include "federation/api/join_names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/desired/marks.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kLeaseVersion = "coordination.k8s.io/v1";

bool IsRefusal(const api::Status& failure) {
  return failure.code == 400 || failure.code == 403 || failure.code == 404 || failure.code == 422;
}

}  // namespace

std::vector<api::Key> LeaseKeys(const api::Cluster& cluster, std::string_view hub_id) {
  // Every cluster has `default`, and some providers let nobody write to kube-system.
  std::vector<std::string> namespaces = cluster.namespaces;
  if (namespaces.empty()) namespaces.emplace_back("default");
  std::ranges::sort(namespaces);
  std::vector<api::Key> keys;
  keys.reserve(namespaces.size());
  for (std::string& ns : namespaces)
    keys.push_back({"leases.coordination.k8s.io", std::move(ns), api::AccountName(hub_id)});
  return keys;
}

int64_t EpochOfLease(const api::Json& lease) {
  const std::string_view holder = api::StringAt(lease, {"spec", "holderIdentity"});
  int64_t epoch = 0;
  std::from_chars(holder.begin(), holder.end(), epoch);
  // Anyone with rights in the member can write it, and the next epoch must not overflow.
  return std::clamp<int64_t>(epoch, 0, int64_t{1} << 62U);
}

class Fence::Listing final : public Reflector::Listing {
 public:
  explicit Listing(Fence& fence) : fence_(fence) {}
  void Add(const api::Json& object) override { lease_ = object; }
  void Commit() override {
    fence_.version_.clear();
    fence_.OnSeen(lease_);
  }

 private:
  Fence& fence_;
  api::Json lease_;
};

Fence::Fence(client::Transport& transport, base::Clock& clock, const api::Cluster& cluster,
             std::string hub_id, std::function<void()> changed)
    : transport_(transport),
      clock_(clock),
      cluster_(cluster),
      hub_id_(std::move(hub_id)),
      changed_(std::move(changed)),
      keys_(LeaseKeys(cluster, hub_id_)),
      wake_(clock) {
  WatchNext();
  running_.Spawn(Run());
}

Fence::State Fence::GetState() const {
  if (std::max(highest_seen_, cluster_.superseded_by) > cluster_.epoch) return State::kSuperseded;
  // Credentials that an operator made may not cover Leases, and such a member must go on working.
  if (CannotRead()) return tried_ == keys_.size() ? State::kOpen : State::kUnknown;
  if (!reflector_->IsCurrent()) return State::kUnknown;
  return epoch_ == cluster_.epoch || refused_ ? State::kOpen : State::kTakingOver;
}

std::optional<api::Status> Fence::Failure() const {
  if (GetState() == State::kTakingOver) return write_failure_;
  if (reflector_->State() == ReflectorState::kFailing && !CannotRead()) return reflector_->Failure();
  return std::nullopt;
}

bool Fence::CannotRead() const {
  return reflector_->State() == ReflectorState::kUnserved ||
         (reflector_->State() == ReflectorState::kFailing && IsRefusal(reflector_->Failure()));
}

base::Task<> Fence::Run() {
  for (int failures = 0;;) {
    if (write_failure_) {
      co_await wake_.WaitFor(clock_.Backoff(++failures, 50ms, 10s));
    } else {
      failures = 0;
      co_await wake_.Wait();
    }
    write_failure_.reset();
    if (CannotRead() && tried_ < keys_.size()) WatchNext();
    if (GetState() == State::kTakingOver && !cluster_.paused) {
      try {
        co_await TakeOver();
      } catch (const api::StatusError& error) {
        write_failure_ = error.status;
      }
    }
    if (write_failure_ && IsRefusal(*write_failure_)) {
      refused_ = true;
      base::LogWarning("{}: cannot write the Lease that would stop an older hub: {}", cluster_.name,
                       write_failure_->message);
    }
    changed_();
  }
}

void Fence::WatchNext() {
  reflector_.emplace(
      transport_, clock_, static_cast<Reflector::Handler&>(*this),
      Reflector::Source{
          .collection = keys_[tried_++], .api_version = std::string(kLeaseVersion), .metadata_only = false});
}

base::Task<> Fence::TakeOver() {
  const int64_t epoch = cluster_.epoch;
  const auto write = [&](const api::Key& key, std::string_view version) {
    api::Json lease = api::JsonObject{{"apiVersion", kLeaseVersion}, {"kind", "Lease"}};
    api::Ensure(lease, {"metadata", "name"}) = key.name;
    // With this label, `kubefed unjoin` removes it along with the account.
    api::Ensure(lease, {"metadata", "labels", api::kAccountLabel}) = hub_id_;
    if (!version.empty()) api::Ensure(lease, {"metadata", "resourceVersion"}) = version;
    api::Ensure(lease, {"spec", "holderIdentity"}) = std::to_string(epoch);
    return client::Call(transport_, ApplyRequest(client::PathOf(kLeaseVersion, key), api::Serialize(lease)));
  };
  const api::Json written = co_await write(keys_[tried_ - 1], version_.empty() ? kCreateOnly : version_);
  // The other hub may have joined the member with other namespaces, and so watch another Lease.
  for (size_t i = tried_; i < keys_.size(); ++i) {
    try {
      co_await write(keys_[i], "");
    } catch (const api::StatusError& error) {
      if (!IsRefusal(error.status)) throw;
    }
  }
  OnSeen(written);
}

// Null if there is none.
void Fence::OnSeen(const api::Json& lease) {
  const std::string_view version = api::StringAt(lease, {"metadata", "resourceVersion"});
  if (!lease.is_null() && IsOlder(version, version_)) return;
  version_ = version;
  epoch_ = EpochOfLease(lease);
  highest_seen_ = std::max(highest_seen_, epoch_);
  wake_.Notify();
}

std::unique_ptr<Reflector::Listing> Fence::StartListing(const Reflector& /*reflector*/) {
  return std::make_unique<Listing>(*this);
}

void Fence::Changed(const Reflector& /*reflector*/, const api::Json& object, bool deleted) {
  OnSeen(deleted ? api::Json() : object);
}

}  // namespace kubefed::sync
