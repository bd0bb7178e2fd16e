#include "sync/controllers/warnings.h"

#include <fmt/core.h>

#include "federation/base/crypto.h"
#include "federation/base/log.h"
#include "selectors/syntax.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

constexpr size_t kMostRemembered = 2000;
constexpr size_t kMostWritesAtOnce = 50;

api::Key EventKey(const api::Object& object, std::string_view subject, std::string_view reason) {
  const std::string suffix =
      base::EncodeHex(base::Sha256(fmt::format("{}/{}/{}", object.uid, subject, reason)).substr(0, 8));
  const std::string name = object.key.name + "." + suffix;
  // A role's name, for one, may hold what an Event's may not.
  return {.resource = "events",
          .ns = object.key.ns.empty() ? "default" : object.key.ns,
          .name = selectors::IsDnsSubdomain(name) ? name : suffix};
}

}  // namespace

void Warnings::ReportProblem(const DesiredObject& desired, const std::string& cluster,
                             const SyncStatus& problem) {
  const CopyState state = problem.state;
  if (!desired.object || state == CopyState::kPending || state == CopyState::kRemoving) return;
  Warn(desired.object, cluster, fmt::format("Copy{}", api::EnumName(state)),
       fmt::format("cluster {}: {}", cluster, problem.reason));
}

void Warnings::Warn(api::ObjectPtr object, std::string_view subject, const std::string& reason,
                    std::string message) {
  const api::Key key = EventKey(*object, subject, reason);
  if (recent_.size() >= kMostRemembered && !recent_.contains(key)) return;
  Warning& warning = recent_[key];
  warning.object = std::move(object);
  warning.reason = reason;
  warning.message = std::move(message);
  if (warning.unwritten++ == 0 && warning.writes == 0) {
    const api::Key& about = warning.object->key;
    base::LogWarning("{}/{}/{}: {}", about.resource, about.ns, about.name, warning.message);
  }
  arrived_.Notify();
}

base::Task<> Warnings::Run() {
  for (;;) {
    if (recent_.empty()) co_await arrived_.Wait();
    const base::Instant now = clock_.Now();
    std::erase_if(recent_, [&](const auto& item) {
      return item.second.unwritten == 0 && now > item.second.due + 2min;
    });
    for (auto& [key, warning] : recent_) {
      if (warning.unwritten == 0 || now < warning.due || running_.Running() > kMostWritesAtOnce) continue;
      running_.Spawn(Write(key, warning));
      warning.unwritten = 0;
      warning.due = now + std::min<base::Duration>(1s * (1 << std::min(warning.writes++, 10)), 10min);
    }
    co_await clock_.Sleep(500ms);
  }
}

base::Task<> Warnings::Write(api::Key key, Warning warning) {
  const api::Object& object = *warning.object;
  const api::ObjectPtr ns = registry_.Find(NamespaceKey(key.ns));
  const api::KindPtr kind = registry_.FindKind(object.api_version, object.key.resource);
  if (!kind || !ns || ns->deleting) co_return;
  const std::string now = base::FormatTime(clock_.Today());
  const auto count_repeats = [&](api::Json& event) {
    if (event.is_null()) {
      event = api::JsonObject{{"apiVersion", "v1"},
                              {"kind", "Event"},
                              {"type", "Warning"},
                              {"reason", warning.reason},
                              {"firstTimestamp", now}};
      api::Ensure(event, {"metadata"}) = api::JsonObject{{"name", key.name}, {"namespace", key.ns}};
      api::Ensure(event, {"source", "component"}) = "kubefed";
      api::Ensure(event, {"involvedObject"}) = api::JsonObject{{"apiVersion", object.api_version},
                                                               {"kind", kind->name},
                                                               {"name", object.key.name},
                                                               {"uid", object.uid}};
      if (!object.key.ns.empty()) api::Ensure(event, {"involvedObject", "namespace"}) = object.key.ns;
    }
    const int64_t count = api::IntAt(event, {"count"}).value_or(0) + warning.unwritten;
    api::Ensure(event, {"count"}) = count;
    api::Ensure(event, {"message"}) = warning.message;
    api::Ensure(event, {"lastTimestamp"}) = now;
  };
  co_await registry_.Edit(key, count_repeats);
}

}  // namespace kubefed::sync
