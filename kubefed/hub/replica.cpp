#include "kubefed/hub/replica.h"

#include "federation/base/log.h"
#include "federation/client/address.h"
#include "federation/client/curl_transport.h"
#include "federation/client/held_writes.h"

namespace kubefed::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReplicaUser = "system:kubefed:replica";
// A takeover is shorter.
constexpr base::Duration kLeaderPatience = 6s;
// Plans and verifications end by themselves, at the timeout that their caller gave.
constexpr base::Duration kForwardTimeout = 1h;
constexpr base::Duration kPause = 100ms;

api::StatusError NoLeader(std::string_view why) {
  return api::Failure(503, "ServiceUnavailable",
                      fmt::format("only the leading replica knows this, and {}", why));
}

base::Task<client::Response> SendAndNotify(client::Transport& transport, client::Request request,
                                           base::Signal& signal) {
  client::Response response = co_await transport.Send(std::move(request));
  signal.Notify();
  co_return response;
}

}  // namespace

Replica::Replica(base::EventLoop& loop, ReplicaSettings settings, std::string federation_uid)
    : loop_(loop),
      settings_(std::move(settings)),
      etcd_(loop, client::CurlConnector(loop), settings_.etcd),
      store_(etcd_, loop, store::EtcdKeys(settings_.prefix), std::move(federation_uid)) {}

base::Task<bool> Replica::UnlessEtcdIsAway(base::Task<> work) {
  try {
    co_await work;
    co_return true;
  } catch (const api::StatusError& error) {
    if (error.status.code != 503 && error.status.code != 504 && error.status.code != 410) throw;
    base::LogWarning("waiting for etcd: {}", error.what());
  }
  co_return false;
}

base::Task<> Replica::Lost() {
  const std::string why = co_await store_.Lost();
  base::LogWarning("loading the store again: {}", why);
}

client::Connector Replica::FencedConnector() {
  return client::HoldingWrites(client::CurlConnector(loop_), loop_,
                               [this] { return election_->HoldsLease(); });
}

void Replica::Campaign(uint16_t port, std::function<void(bool)> on_role) {
  on_role_ = std::move(on_role);
  election_.emplace(etcd_, loop_, store::EtcdKeys(settings_.prefix),
                    client::Address{settings_.advertised_host, port}.Url(),
                    std::bind_front(&Replica::OnTerm, this));
}

void Replica::OnTerm(int64_t term) {
  store_.SetTerm(term);
  taking_over_ = term == 0 ? base::Task<>() : TakeOver();
  if (term != 0 || !std::exchange(leads_, false)) return;
  base::LogInfo("this replica no longer leads");
  on_role_(false);
}

base::Task<> Replica::TakeOver() {
  for (;;) {
    const bool caught_up = co_await UnlessEtcdIsAway(store_.CatchUp());
    if (caught_up) break;
    co_await loop_.Sleep(1s);
  }
  const base::Instant start = loop_.Now();
  try {
    on_role_(true);
  } catch (const std::exception& error) {
    // Otherwise it would keep the lease, and nobody would sync.
    base::LogError("cannot take the lead: {}", error.what());
    std::abort();
  }
  election_->NoteTakeover(std::chrono::ceil<base::Duration>(loop_.Now() - start));
  leads_ = true;
  base::LogInfo("this replica leads");
}

base::Task<std::optional<server::Response>> Replica::AskLeader(const server::Request& request,
                                                               const auth::User& actor) {
  std::string why = "none is elected";
  for (const base::Instant deadline = loop_.Now() + kLeaderPatience; !leads_ || !election_->HoldsLease();) {
    // Never passed on twice, so two that take each other for the leader do not go round.
    if (request.user && request.user->name == kReplicaUser)
      throw NoLeader("the one that was asked does not lead now");
    if (loop_.Now() >= deadline) throw NoLeader(why);
    if (const std::string leader = election_->LeaderAddress(); !leader.empty()) {
      client::Response reply = co_await Forward(leader, request, actor, kForwardTimeout);
      if (reply.code != 0 && reply.code != 503)
        co_return server::Response{.code = reply.code, .body = std::move(reply.body)};
      why = fmt::format("{} does not answer: {}", leader, reply.Failure().message);
    }
    co_await loop_.Sleep(kPause);
  }
  co_return std::nullopt;
}

base::Task<api::Json> Replica::Consult(std::string target) {
  if (election_->LeaderAddress().empty()) co_return nullptr;
  const server::Request request = {.target = std::move(target)};
  const auth::User self = {.name = std::string(kReplicaUser)};
  const client::Response reply = co_await Forward(election_->LeaderAddress(), request, self, kLeaderPatience);
  if (!reply.Ok()) co_return nullptr;
  co_await CatchUp();
  co_return api::ParseJson(reply.body);
}

base::Task<client::Response> Replica::Forward(std::string leader, const server::Request& request,
                                              const auth::User& actor, base::Duration timeout) {
  const auth::KeyPair own =
      auth::IssueClientCertificate(settings_.authority, kReplicaUser, {std::string(auth::kMastersGroup)},
                                   auth::Validity::For(loop_.Today(), 1h));
  // Every hub's certificate has this name, and only hubs get a server's certificate from the authority.
  client::Endpoint endpoint = {.server = leader,
                               .authority = settings_.authority.certificate,
                               .certificate = own.certificate,
                               .key = own.key,
                               .tls_server_name = "localhost",
                               .headers = {"Impersonate-User: " + actor.name}};
  for (const std::string& group : actor.groups) endpoint.headers.push_back("Impersonate-Group: " + group);
  const std::unique_ptr<client::Transport> transport = client::CurlConnector(loop_)(endpoint);
  client::Request copy = {.method = request.method,
                          .target = request.target,
                          .body = request.body,
                          .content_type = request.content_type,
                          .timeout = timeout};

  // A frozen leader never answers.
  base::Signal ended(loop_);
  base::Task<client::Response> reply = SendAndNotify(*transport, std::move(copy), ended);
  const base::Task<> watching = NotifyWhenReplaced(leader, ended);
  co_await ended.Wait();
  co_return reply.Done() ? reply.Get() : client::Response{.body = "it lost its lease"};
}

base::Task<> Replica::NotifyWhenReplaced(std::string leader, base::Signal& signal) {
  while (election_->LeaderAddress() == leader) co_await loop_.Sleep(kPause);
  signal.Notify();
}

}  // namespace kubefed::cli
