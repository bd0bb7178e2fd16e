#include "kubefed/hub.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/resource.h>

#include "federation/base/event_loop.h"
#include "federation/client/curl_transport.h"
#include "federation/registry/registry.h"
#include "federation/server/https_server.h"
#include "federation/store/encrypted_store.h"
#include "federation/store/sqlite_store.h"
#include "kubefed/insight.h"
#include "sync/cluster_facts.h"
#include "sync/controller.h"
#include "sync/kind_learner.h"
#include "sync/token_renewal.h"

namespace kubefed::cli {
namespace {

constexpr size_t kAuditFileBytes = size_t{64} * 1024 * 1024;
constexpr size_t kOldAuditFiles = 3;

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

}  // namespace

void ServeHub(const HubSettings& settings, const std::function<void(uint16_t port)>& on_ready) {
  RaiseOpenFileLimit();
  base::EventLoop loop;
  base::Task<> interrupted = loop.Interrupted();
  store::SqliteStore file(loop, settings.store_path);
  store::EncryptedStore store(file, settings.encryption_keys);
  registry::Registry registry(store, loop);
  loop.Run(registry.Open());
  // Before the controller, which needs the kinds of the stored objects.
  sync::LearntKinds learnt(registry, loop);
  const sync::Controller controller(registry, loop, client::CurlConnector(loop),
                                    {.uid = settings.federation_uid, .digest_key = settings.digest_key});
  const sync::Members members = [&] { return controller.ListMembers(); };
  sync::TokenRenewal renewal(registry, loop, client::CurlConnector(loop), members);
  sync::KindLearner learner(registry, loop, client::CurlConnector(loop), members, learnt);
  sync::ClusterFacts facts(registry, loop, client::CurlConnector(loop), members);

  server::Api handler(registry, loop,
                      {.token_signing_key = settings.token_signing_key,
                       .audit = OpenAuditLog(settings.audit_log_path),
                       .refresh_kinds = std::bind_front(&sync::KindLearner::Refresh, &learner),
                       .fetch_openapi = std::bind_front(&sync::KindLearner::FetchOpenApi, &learner)});
  const Insight insight(handler, registry, loop, controller);
  server::HttpsServer https(loop, handler,
                            {.host = settings.listen_host,
                             .port = settings.listen_port,
                             .authority = settings.authority_certificate,
                             .issue_certificate = settings.issue_serving_certificate});
  on_ready(https.Port());
  loop.Run(std::move(interrupted));
  loop.Run(https.Drain());
}

}  // namespace kubefed::cli
