#include "kubefed/hub/hub.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/resource.h>

#include "federation/base/event_loop.h"
#include "federation/client/curl_transport.h"
#include "federation/client/paths.h"
#include "federation/registry/registry.h"
#include "federation/server/https/https_server.h"
#include "federation/store/encrypted_store.h"
#include "federation/store/sqlite_store.h"
#include "kubefed/hub/fleet_endpoints.h"
#include "sync/admission/standby.h"
#include "sync/connection/cluster_facts.h"
#include "sync/connection/token_renewal.h"
#include "sync/dns/publisher.h"
#include "sync/learning/kind_learner.h"
#include "sync/manager/manager.h"

namespace kubefed::cli {
namespace {

constexpr size_t kAuditFileBytes = size_t{64} * 1024 * 1024;
constexpr size_t kOldAuditFiles = 3;
// A leader that was cut off or frozen cannot call back what its kernel still tries to send, and Linux goes on
// trying for about a quarter of an hour.
constexpr base::Duration kLatestCreate = std::chrono::hours(1);

std::function<void(std::string_view)> OpenAuditLog(const std::filesystem::path& path) {
  auto log = std::make_shared<spdlog::logger>(
      "audit", std::make_shared<spdlog::sinks::rotating_file_sink_st>(path, kAuditFileBytes, kOldAuditFiles));
  log->set_pattern("%v");
  log->flush_on(spdlog::level::info);
  return [log](std::string_view line) { log->log(spdlog::level::info, line); };
}

// The usual soft limit of 1,024 is fewer than the connections of clients and members.
void RaiseOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Where a follower asks the leader to look for new kinds, and for a member's document at `openapi`.
constexpr std::string_view kReadKindsPath = "/apis/federation/v1beta1/surveys";

// All that talks to the members. Of several replicas, only the elected one has it.
struct Leader {
  const HubSettings& settings;
  base::EventLoop& loop;
  registry::Registry& registry;
  sync::LearntKinds& learnt;
  server::Api& handler;
  const client::Connector connect;

  const std::shared_ptr<void> collector = registry.Collect();
  const sync::Manager manager{
      registry, loop, connect, {.uid = settings.federation_uid, .digest_key = settings.digest_key}};
  const sync::MemberLister members = std::bind_front(&sync::Manager::ListMembers, &manager);
  sync::TokenRenewal renewal{registry, loop, connect, members};
  sync::KindLearner learner{registry, loop, connect, members, learnt};
  sync::ClusterFacts facts{registry, loop, connect, members};
  const FleetEndpoints fleet_endpoints{handler, registry, loop, manager};
  const std::unique_ptr<dns::Publisher> publisher = StartDns();

  // Null if DNS is off.
  [[nodiscard]] std::unique_ptr<dns::Publisher> StartDns() const {
    if (!settings.dns) return nullptr;
    const dns::Publisher::Federation federation{settings.federation_name, settings.federation_uid};
    auto started =
        std::make_unique<dns::Publisher>(registry, loop, connect, manager, federation, *settings.dns);
    handler.AddComputed("GET", std::string(dns::kReportPath),
                        std::bind_front(&dns::Publisher::Answer, started.get()));
    return started;
  }
};

// The API over a loaded registry, as leader or as follower. With no `replica`, it always leads.
class Hub {
 public:
  Hub(const HubSettings& settings, base::EventLoop& loop, registry::Registry& registry, Replica* replica)
      : settings_(settings),
        loop_(loop),
        registry_(registry),
        replica_(replica),
        learnt_(registry, loop),
        handler_(registry, loop,
                 {.token_signing_key = settings.token_signing_key,
                  .audit = OpenAuditLog(settings.audit_log_path),
                  .refresh_kinds = std::bind_front(&Hub::RefreshKinds, this),
                  .fetch_openapi = std::bind_front(&Hub::ReadMembersKinds, this),
                  .withhold = std::bind_front(&Hub::WhyWithhold, this),
                  .replication = replica}),
        https_(loop, handler_,
               {.host = settings.listen_host,
                .port = settings.listen_port,
                .authority = settings.authority_certificate,
                .issue_certificate = settings.issue_serving_certificate}) {
    SetRole(replica == nullptr);
    if (replica) replica->Campaign(Port(), std::bind_front(&Hub::SetRole, this));
  }

  [[nodiscard]] uint16_t Port() const { return https_.Port(); }

  base::Task<> Stop() {
    base::Task<> draining = https_.Drain();
    if (replica_) co_await replica_->Resign();
    co_await draining;
  }

 private:
  void SetRole(bool leads) {
    handler_.DropComputed();
    leader_.reset();
    standby_.reset();
    if (!leads) {
      standby_ = std::make_unique<sync::Standby>(registry_);
      return;
    }
    leader_ = std::make_unique<Leader>(settings_, loop_, registry_, learnt_, handler_,
                                       replica_ ? replica_->FencedConnector() : client::CurlConnector(loop_));
    if (!replica_) return;
    registry_.KeepTombstonesUntil(loop_.Now() + kLatestCreate);
    handler_.AddComputed("GET", std::string(kReadKindsPath), [this](const registry::ComputedRequest& caller) {
      return ReadMembersKinds(caller.Parameter("openapi"));
    });
  }

  // A backup lacks the newer names, and ExternalDNS would delete whatever it does not find in a list.
  [[nodiscard]] std::string WhyWithhold(std::string_view resource) const {
    const bool feeds_dns =
        settings_.dns && settings_.dns->provider == dns::kExternalDns && resource == dns::kDnsEndpoints;
    if (!feeds_dns || sync::ReadEpoch(registry_).resumed) return "";
    return "this hub was restored from a backup, and lists no DNS records until a member is resumed";
  }

  base::Task<> RefreshKinds() { co_await ReadMembersKinds(""); }

  base::Task<api::Json> ReadMembersKinds(std::string openapi_path) {
    if (!leader_) {
      const std::string target = client::WithQuery(std::string(kReadKindsPath), {{"openapi", openapi_path}});
      co_return co_await replica_->Consult(target);
    }
    if (!openapi_path.empty()) co_return co_await leader_->learner.FetchOpenApi(std::move(openapi_path));
    co_await leader_->learner.Refresh();
    co_return nullptr;
  }

  const HubSettings& settings_;
  base::EventLoop& loop_;
  registry::Registry& registry_;
  Replica* replica_;
  sync::LearntKinds learnt_;
  server::Api handler_;
  std::unique_ptr<sync::Standby> standby_;
  std::unique_ptr<Leader> leader_;
  server::HttpsServer https_;
};

void ServeAlone(const HubSettings& settings, base::EventLoop& loop,
                const std::function<void(uint16_t)>& on_ready) {
  base::Task<> interrupted = loop.Interrupted();
  store::SqliteStore file(loop, settings.store_path);
  store::EncryptedStore store(file, settings.encryption_keys);
  registry::Registry registry(store, loop);
  loop.Run(registry.Load());
  Hub hub(settings, loop, registry, nullptr);
  on_ready(hub.Port());
  loop.Run(std::move(interrupted));
  loop.Run(hub.Stop());
}

base::Task<> NotifyAfter(base::Task<> task, base::Signal& signal) {
  co_await task;
  signal.Notify();
}

HubEnd ServeReplica(const HubSettings& settings, base::EventLoop& loop,
                    const std::function<void(uint16_t)>& on_ready) {
  base::Signal ended(loop);
  const base::Task<> interrupted = NotifyAfter(loop.Interrupted(), ended);
  Replica replica(loop, *settings.replica, settings.federation_uid);
  store::EncryptedStore store(replica.Store(), settings.encryption_keys);
  registry::Registry registry(store, loop);
  if (loop.Run(Replica::UnlessEtcdIsAway(registry.Load()))) {
    Hub hub(settings, loop, registry, &replica);
    on_ready(hub.Port());
    const base::Task<> lost = NotifyAfter(replica.Lost(), ended);
    loop.Run(ended.Wait());
    loop.Run(hub.Stop());
  } else {
    loop.Run(ended.WaitFor(std::chrono::seconds(1)));
  }
  return interrupted.Done() ? HubEnd::kStopped : HubEnd::kStartAgain;
}

}  // namespace

HubEnd ServeHub(const HubSettings& settings, const std::function<void(uint16_t port)>& on_ready) {
  RaiseOpenFileLimit();
  base::EventLoop loop;
  if (settings.replica) return ServeReplica(settings, loop, on_ready);
  ServeAlone(settings, loop, on_ready);
  return HubEnd::kStopped;
}

}  // namespace kubefed::cli
