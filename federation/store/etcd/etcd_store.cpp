#include "federation/store/etcd/etcd_store.h"

#include <algorithm>

#include "federation/base/crypto.h"

namespace kubefed::store {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kWriteTimeout = 4s;
constexpr base::Duration kEpochTimeout = 2s;
// For learning what became of a write, and for trying it again.
constexpr base::Duration kPatience = 10s;

api::StatusError NotWritten(std::string_view why) {
  return api::Failure(503, "ServiceUnavailable", "nothing was written: " + std::string(why));
}

api::StatusError NotLeader() { return NotWritten("this replica is not the leader"); }

api::StatusError OutcomeUnknown() {
  return api::Failure(504, "Timeout",
                      "etcd stopped answering during the write, which may or may not have happened");
}

}  // namespace

// A place in the line of those who write a key without expectations. Requests may overtake each other on
// their way to etcd, so each waits for the one before.
class EtcdStore::Turn {
 public:
  Turn(EtcdStore& store, const std::string& key)
      : lines_(store.turns_),
        line_(lines_.try_emplace(key).first),
        place_(line_->second.emplace(line_->second.end(), store.clock_)) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    line_->second.erase(place_);
    if (line_->second.empty()) {
      lines_.erase(line_);
    } else {
      line_->second.front().Notify();
    }
  }

  base::Task<> Await() {
    if (place_ != line_->second.begin()) co_await place_->Wait();
  }

 private:
  decltype(turns_)& lines_;
  decltype(turns_)::iterator line_;
  std::list<base::Signal>::iterator place_;
};

EtcdStore::EtcdStore(client::Etcd& etcd, base::Clock& clock, EtcdKeys keys, std::string federation_uid,
                     EtcdHistory kept)
    : etcd_(etcd),
      clock_(clock),
      keys_(std::move(keys)),
      federation_uid_(std::move(federation_uid)),
      kept_(kept),
      writer_name_(base::EncodeHex(base::RandomBytes(8)) + "-") {}

base::Task<Revision> EtcdStore::Open(std::function<void(Entry)> load, Watcher watcher) {
  const EtcdSnapshot snapshot = co_await ReadSnapshot(etcd_, keys_, federation_uid_, std::move(load));
  mirror_.emplace(etcd_, clock_, keys_, snapshot, std::move(watcher),
                  [this](const std::string& name, Revision revision) {
                    if (const auto ours = sightings_.find(name); ours != sightings_.end())
                      ours->second = revision;
                  });
  compacting_ = mirror_->KeepCompacting(kept_);
  co_return snapshot.manifest.RevisionAt(snapshot.head);
}

base::Task<std::optional<Revision>> EtcdStore::Commit(Transaction transaction) {
  return batcher_.Commit(std::move(transaction));
}

base::Task<std::optional<Revision>> EtcdStore::CommitNow(Transaction transaction) {
  std::optional<Turn> turn;
  if (transaction.expect.empty() && transaction.writes.size() == 1) {
    turn.emplace(*this, transaction.writes.front().key);
    co_await turn->Await();
  }
  const auto sighting = sightings_.try_emplace(writer_name_ + std::to_string(++sent_)).first;
  const std::shared_ptr<void> forget(nullptr, [this, sighting](void*) { sightings_.erase(sighting); });

  for (const base::Instant deadline = clock_.Now() + kPatience; clock_.Now() < deadline;) {
    mirror_->RequireAvailable();
    const int64_t epoch = mirror_->Epoch();
    const int64_t term = term_;
    const std::optional<client::EtcdOutcome> outcome = co_await Attempt(transaction, *sighting);
    if (outcome) {
      const bool seen = co_await AwaitOutcome(*outcome);
      if (!seen)
        throw outcome->succeeded ? OutcomeUnknown() : NotWritten("this replica has fallen behind etcd");
    } else if (!sighting->second) {
      co_await EndEpoch(epoch);
    }
    if (sighting->second) co_return sighting->second;
    if (outcome && transaction.leader_only) RequireTerm(*outcome, term);
    // In a new epoch, that may be all that was wrong.
    if (mirror_->Epoch() == epoch) co_return std::nullopt;
  }
  throw NotWritten("etcd does not answer in time");
}

client::EtcdTransaction EtcdStore::Encode(const Transaction& transaction, const std::string& name) const {
  client::EtcdTransaction encoded = {.conditions = {{keys_.epoch, mirror_->Epoch()}},
                                     .else_read = {keys_.head, keys_.epoch}};
  if (transaction.leader_only) {
    if (term_ == 0) throw NotLeader();
    encoded.conditions.push_back({keys_.leader, term_});
    encoded.else_read.push_back(keys_.leader);
  }
  for (const Expectation& expected : transaction.expect)
    encoded.conditions.push_back(mirror_->Manifest().Encode(keys_, expected));
  for (const Entry& entry : transaction.writes)
    encoded.writes.push_back(EncodeEntry(keys_, entry.key, entry.value, entry.revision));
  encoded.writes.push_back({keys_.head, name});
  return encoded;
}

// None if no answer came, or if the watcher has seen the write in spite of the answer.
base::Task<std::optional<client::EtcdOutcome>> EtcdStore::Attempt(const Transaction& transaction,
                                                                  const Sightings::value_type& sighting) {
  std::exception_ptr full;
  try {
    co_return co_await Send(Encode(transaction, sighting.first), kWriteTimeout);
  } catch (const api::StatusError& error) {
    if (error.status.code != 507) throw;
    full = std::current_exception();
  }
  // etcd may find that it is full only as it writes.
  co_await CatchUp();
  if (!sighting.second) std::rethrow_exception(full);
  co_return std::nullopt;
}

// None if no answer came.
base::Task<std::optional<client::EtcdOutcome>> EtcdStore::Send(client::EtcdTransaction transaction,
                                                               base::Duration timeout) {
  try {
    co_return co_await etcd_.Commit(std::move(transaction), timeout);
  } catch (const api::StatusError& error) {
    if (error.status.code != 503) throw;
  }
  co_return std::nullopt;
}

// Afterwards, each transaction of that epoch has been seen or will never happen.
base::Task<> EtcdStore::EndEpoch(int64_t epoch) {
  const client::EtcdTransaction ending = {
      .conditions = {{keys_.epoch, epoch}}, .writes = {{keys_.epoch, ""}}, .else_read = {keys_.epoch}};
  for (const base::Instant deadline = clock_.Now() + kPatience; mirror_->Epoch() == epoch;) {
    if (clock_.Now() >= deadline) throw OutcomeUnknown();
    std::optional<client::EtcdOutcome> outcome;
    try {
      outcome = co_await Send(ending, kEpochTimeout);
    } catch (const api::StatusError&) {
      throw OutcomeUnknown();
    }
    if (outcome) co_await AwaitOutcome(*outcome);
    if (mirror_->Epoch() == epoch) co_await clock_.Sleep(clock_.Jitter(100ms));
  }
}

// Waits until the watcher has seen the transaction, or all that came before its refusal.
base::Task<bool> EtcdStore::AwaitOutcome(client::EtcdOutcome outcome) {
  int64_t revision = outcome.succeeded ? outcome.revision : 0;
  for (const client::EtcdEntry& entry : outcome.read) {
    if (entry.key != keys_.leader) revision = std::max(revision, entry.revision);
  }
  return mirror_->Reach(revision, kPatience);
}

void EtcdStore::RequireTerm(const client::EtcdOutcome& refusal, int64_t term) const {
  const auto leader = std::ranges::find(refusal.read, keys_.leader, &client::EtcdEntry::key);
  if (leader == refusal.read.end() || leader->revision != term) throw NotLeader();
}

}  // namespace kubefed::store
